// A job that only Slurm ends, unless it has been requeued. Rank 1 is late at every step.
// Its ranks mostly sleep, so that it can wait for its time limit beside other tests.
#include "../testing.h"

enum { STEPS_AFTER_REQUEUE = 6 };

int main(int argc, char **argv) {
    start(&argc, &argv);
    int is_requeued = getenv("SLURM_RESTART_COUNT") != NULL;
    for (int step = 1; !is_requeued || step <= STEPS_AFTER_REQUEUE; step++) {
        sleep_ms(rank == 1 ? 400 : 200);
        MPI_Barrier(WORLD); // waits for rank 1
        if (rank == 0) printf("step %d done\n", step);
        fflush(stdout);
    }
    MPI_Finalize();
}
