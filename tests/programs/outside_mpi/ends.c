// Rank 1 hangs or crashes outside MPI in the way that the first argument names, while rank 0 waits for it.
// The second says what handles faults: the MPI, nothing, or a handler of the program's own.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWN __attribute__((noipa)) static void

static volatile int zero, sink, *volatile nowhere;
static sigjmp_buf recovery;

OWN loop(void) {
    while (!zero) sink++;  // LOOP
}

OWN lock_twice(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    sink = pthread_mutex_lock(&mutex);  // LOCK_TWICE
}

OWN read_pipe(void) {
    int ends[2], byte;
    if (!pipe(ends)) sink = read(ends[0], &byte, 1);  // READ_PIPE
}

OWN dereference(void) {
    *nowhere = 1;  // DEREFERENCE
}

OWN give_up(void) {
    if (!zero) abort();  // GIVE_UP
}

OWN divide(void) {
    sink = sink / zero;  // DIVIDE
}

OWN overflow(void) {
    volatile char room[1000]; room[0] = 1; if (!zero) overflow(); sink = room[0];  // OVERFLOW
}

// The one way that ends well: it holds 200 MiB for a moment, and writes 10 MiB.
OWN grow(void) {
    memset((void *)(nowhere = malloc(200 << 20)), 1, 200 << 20);
    FILE *file = fopen("grown", "w");
    fwrite((void *)nowhere, 1, 10 << 20, file);
    fclose(file);
    usleep(300000);
    free((void *)nowhere);
}

static void leave(int signal) { _exit(40 + signal); }

static void abort_job(int signal) { MPI_Abort(MPI_COMM_WORLD, 40 + signal); }

static void recover(int signal) { siglongjmp(recovery, signal); }

// As a runtime with guard pages does. It also checks that it sees only its own handlers.
OWN recover_often(void) {
    struct sigaction own = {.sa_handler = recover}, seen;
    sigaction(SIGSEGV, &own, NULL);
    for (sink = 0; sink < 1000; sink++)
        if (!sigsetjmp(recovery, 1)) dereference();
    sigaction(SIGSEGV, NULL, &seen);
    if (seen.sa_handler != recover || seen.sa_flags & (SA_SIGINFO | SA_ONSTACK)) exit(8);
    if (signal(SIGSEGV, SIG_DFL) != recover || signal(SIGSEGV, SIG_DFL) != SIG_DFL) exit(9);
    exit(7);
}

#define WAY(name) {#name, name}
static const struct { const char *name; void (*run)(void); } WAYS[] = {
    WAY(loop), WAY(lock_twice), WAY(read_pipe), WAY(dereference), WAY(give_up),
    WAY(divide), WAY(overflow), WAY(grow), WAY(recover_often),
};

OWN step(void (*way)(void)) {
    way();
    sink++;
}

int main(int argc, char **argv) {
    int rank, chosen = 0;
    while (strcmp(WAYS[chosen].name, argv[1])) chosen++;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *handler = argc > 2 ? argv[2] : "mpi";
    const int faults[] = {SIGSEGV, SIGABRT, SIGFPE};
    for (int i = 0; i < 3 && strcmp(handler, "mpi"); i++)
        signal(faults[i], !strcmp(handler, "exit") ? leave : !strcmp(handler, "abort") ? abort_job : SIG_DFL);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) step(WAYS[chosen].run);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
