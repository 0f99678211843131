// Computes and makes calls that any signal would cut short, on as many threads as the argument says, beside a
// thousand idle ones. It fails if one is cut short, or if `setuid` no longer reaches all threads.
#define _GNU_SOURCE
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;
static int rounds;
static pthread_barrier_t done;

static void *work(void *nothing) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 20000; i++) sink += i;
        struct timespec brief = {0, 1000};
        if (nanosleep(&brief, NULL) || ppoll(NULL, 0, &brief, NULL)) exit(3);
        if (sigtimedwait(&all, NULL, &brief) > 0) exit(4);
    }
    return nothing;
}

static void *idle(void *nothing) {
    pthread_barrier_wait(&done);
    return nothing;
}

int main(int argc, char **argv) {
    enum { IDLE = 1000 };
    int busy = atoi(argv[1]);
    pthread_t threads[IDLE + busy];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&done, NULL, IDLE + 1);
    rounds = 8000 / (busy + 1);
    MPI_Init(&argc, &argv);
    for (int i = 0; i < IDLE + busy; i++) pthread_create(&threads[i], &small, i < IDLE ? idle : work, NULL);
    static char tiny[2048];
    sigaltstack(&(stack_t){.ss_sp = tiny, .ss_size = sizeof tiny}, NULL);
    work(NULL);
    for (int i = IDLE; i < IDLE + busy; i++) pthread_join(threads[i], NULL);
    if (setuid(getuid())) return 5;
    pthread_barrier_wait(&done);
    for (int i = 0; i < IDLE; i++) pthread_join(threads[i], NULL);
    MPI_Finalize();
}
