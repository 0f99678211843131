// Pairs of ranks take turns to hand over a block that is too large for MPI to buffer. MPI_Send
// holds the giver until the taker has done its own work and receives, so the two never work at once.
// The fix starts the send, works, and completes it afterwards.
#include "example.h"

enum { STEPS = 16, BLOCK = 128 * 1024, STEP_MS = 30 };

static double block[BLOCK];

static void compute(void) {
    work_ms(STEP_MS);  // BOTTLENECK: the giver is held while the taker does this
}

static void give(int partner) {
    MPI_Request request = MPI_REQUEST_NULL;
    block[0]++;
    if (fixed)
        MPI_Isend(block, BLOCK, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Send(block, BLOCK, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);  // WAITING
    compute();
    if (fixed) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void take(int partner) {
    compute();
    MPI_Recv(block, BLOCK, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    start(argc, argv);
    int partner = (rank ^ 1) < ranks ? rank ^ 1 : MPI_PROC_NULL;
    for (int step = 0; step < STEPS; step++) {
        if (step % 2 == rank % 2)
            give(partner);
        else
            take(partner);
    }
    finish(block[0]);
}
