// Jobs that hang, crawl, die or leave things undone. Each runs on three ranks.
#include <signal.h>
#include <unistd.h>

#include "../testing.h"

static int value, sum;

static void receive_cycle(void) {
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % ranks, 5, WORLD, MPI_STATUS_IGNORE); // receives first
}

static void send_cycle(void) {
    static char large[4 << 20];
    MPI_Send(large, sizeof large, MPI_CHAR, (rank + 1) % ranks, 6, WORLD); // sends first
}

static void wait_cycle(void) {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % ranks, 5, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // waits first
}

// Rank 1 waits for a root that never sends, so this hangs on any MPI.
static void mismatched_collective(void) {
    if (rank == 1) MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); // the odd one
    else MPI_Barrier(WORLD); // the common one
}

static void skipped_collective(void) {
    if (rank != 2) MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); // without the last
}

static void absent_from_collective(void) {
    while (rank == 2) pause();
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); // one short
}

static void wrong_tag(void) {
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 7, WORLD); // sends seven
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 8, WORLD, MPI_STATUS_IGNORE); // expects eight
}

static void wrong_communicator(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "copy");
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 7, copy); // sends on the copy
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 7, WORLD, MPI_STATUS_IGNORE); // expects the world
}

// Rank 0 works until the file `go` appears, and the others wait for it in a chain.
static void slow(void) {
    while (rank == 0 && access("go", F_OK) != 0) sleep_ms(10);
    if (rank > 0) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE); // patient
    if (rank < ranks - 1) MPI_Send(&value, 1, MPI_INT, rank + 1, 0, WORLD);
}

static void loose_ends(void) {
    MPI_Request request;
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 3, WORLD); // never received
    if (rank == 2) MPI_Irecv(&sum, 1, MPI_INT, 0, 4, WORLD, &request); // never completed
    MPI_Barrier(WORLD);
}

// Rank 1 ends, once the file `go` appears, while the others wait for it.
static void await_the_end(void) {
    if (rank != 1) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE); // bereaved
    while (access("go", F_OK) != 0) sleep_ms(10);
}

static void killed(void) {
    await_the_end();
    raise(SIGKILL);
}

static void segfault(void) {
    await_the_end();
    *(volatile int *)NULL = 0;  // faults
}

static void aborted(void) {
    await_the_end();
    MPI_Abort(WORLD, 3); // gives up
}

static void exited(void) {
    await_the_end();
    exit(4);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(receive_cycle), SCENARIO(send_cycle), SCENARIO(wait_cycle), SCENARIO(mismatched_collective),
        SCENARIO(skipped_collective), SCENARIO(wrong_tag), SCENARIO(wrong_communicator), SCENARIO(slow),
        SCENARIO(loose_ends), SCENARIO(killed), SCENARIO(segfault), SCENARIO(aborted), SCENARIO(exited),
        SCENARIO(absent_from_collective),
    };
    start(&argc, &argv);
    MPI_Barrier(WORLD); // all have started
    CHOSEN(scenarios, argv)();
    MPI_Finalize();
}
