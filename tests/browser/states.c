// Both ranks compute for 0.4 s. Then rank 1 alone sleeps for 0.4 s, and is blocked for 0.4 s on a FIFO named argv[1].
// Rank 0 waits for it in a barrier. Both begin with 200 MB, which rank 0 frees at once.
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PHASE_US = 400000, HELD_BYTES = 200000000 };

static void grind(void) {
    struct timespec from, now;
    clock_gettime(CLOCK_MONOTONIC, &from);
    do {
        for (volatile int count = 0; count < 200000; count++) continue;
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - from.tv_sec) * 1e6 + (now.tv_nsec - from.tv_nsec) / 1e3 < PHASE_US);
}

static void doze(void) {
    usleep(PHASE_US);  // DOZE
}

static void *answer(void *fifo) {
    usleep(PHASE_US);
    write(*(int *)fifo, "", 1);
    return NULL;
}

static void fetch(int fifo) {
    char byte;
    read(fifo, &byte, 1);
}

int main(int argc, char **argv) {
    int rank;
    char *held = memset(malloc(HELD_BYTES), 1, HELD_BYTES);
    mkfifo(argv[1], 0600);
    int fifo = open(argv[1], O_RDWR);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) free(held);
    grind();
    if (rank == 1) {
        pthread_t writer;
        doze();
        pthread_create(&writer, NULL, answer, &fifo);
        fetch(fifo);
        pthread_join(writer, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
