// Rank 1 is late at every step, for the reason that the argument names. Both ranks also do the same work in `even`.
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN __attribute__((noipa)) static void

enum { STEPS = 8, EVEN_MS = 15, LATE_MS = 60, BYTES = 8 << 20, ORDER = 300, KEYS = 100000 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);

static char *from, *to;
static double matrices[3][ORDER * ORDER];
static volatile double sink;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

OWN even(void) {
    for (double end = now_ms() + EVEN_MS; now_ms() < end;)
        for (int i = 0; i < 20000; i++) sink += i;
}

OWN copy(void) {
    memcpy(to, from, BYTES);  // COPY
    sink++;
}

OWN multiply(void) {
    const int n = ORDER;
    const double one = 1;
    dgemm_("N", "N", &n, &n, &n, &one, matrices[0], &n, matrices[1], &n, &one, matrices[2], &n);  // MULTIPLY
    sink++;
}

OWN sort(void) {
    memcpy(to, from, 16 * KEYS);
    qsort(to, KEYS, 16, (int (*)(const void *, const void *))strcmp);  // SORT
    sink++;
}

OWN checkpoint(void) {
    static int file;
    if (!file) file = open("restart.bin", O_WRONLY | O_CREAT, 0600);
    sink += pwrite(file, from, 4096, 0);
    fsync(file);  // CHECKPOINT
    sink++;
}

OWN write_log(void) {
    static int file;
    if (!file) file = open("run.log", O_WRONLY | O_CREAT, 0600);
    sink += pwrite(file, from, BYTES / 8, 0);  // WRITE_LOG
}

OWN doze(void) {
    usleep(7000);  // DOZE
    sink++;
}

OWN touch(void) {
    char *fresh = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, BYTES, MADV_NOHUGEPAGE);
    for (int at = 0; at < BYTES; at += 4096) ((volatile char *)fresh)[at] = 1;  // TOUCH
    munmap(fresh, BYTES);
}

OWN run_child(void) {
    sink += system("sleep 0.06");  // RUN_CHILD
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_held;

static void *hold(void *nothing) {
    pthread_mutex_lock(&mutex);
    is_held = 1;
    usleep(1000 * LATE_MS);
    pthread_mutex_unlock(&mutex);
    return nothing;
}

OWN take_lock(void) {
    pthread_t holder;
    is_held = 0;
    pthread_create(&holder, NULL, hold, NULL);
    while (!is_held) usleep(50);
    pthread_mutex_lock(&mutex);  // TAKE_LOCK
    pthread_mutex_unlock(&mutex);
    pthread_join(holder, NULL);
}

#define CAUSE(name) {#name, name}
static const struct { const char *name; void (*run)(void); } CAUSES[] = {
    CAUSE(copy), CAUSE(multiply), CAUSE(sort), CAUSE(checkpoint), CAUSE(write_log),
    CAUSE(doze), CAUSE(touch), CAUSE(run_child), CAUSE(take_lock),
};

OWN step(int rank, void (*cause)(void)) {
    even();
    for (double end = now_ms() + LATE_MS; rank == 1 && now_ms() < end;) cause();
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int rank, chosen = 0;
    from = malloc(BYTES), to = malloc(BYTES);
    for (int i = 0; i < BYTES; i++) from[i] = to[i] = i % 16 == 15 ? 0 : 'a' + rand() % 26;
    while (strcmp(CAUSES[chosen].name, argv[1])) chosen++;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < STEPS; i++) step(rank, CAUSES[chosen].run);
    MPI_Finalize();
}
