// Slow programs whose causes are easily mistaken for others. The first argument chooses one, and any second fixes it.
#include <omp.h>
#include <stdbool.h>

#include "../testing.h"

#define OWN __attribute__((noipa)) static void

static bool is_fixed;
static volatile double sink;

// About a millisecond.
OWN compute(void) {
    double value = 1;
    for (int i = 0; i < 700000; i++) value = value * 0.999999 + 1e-7;
    sink = value;
}

// Rank 1 draws tickets from a counter on rank 0, which is computing.
OWN absent_target(void) {
    static long counter;
    MPI_Win window;
    MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, WORLD, &window);
    for (int round = 0; round < 12; round++) {
        if (rank == 1) {
            long one = 1, ticket;
            sleep_ms(1);
            MPI_Win_lock_all(0, window);
            MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, window);
            MPI_Win_unlock_all(window);
        }
        for (int part = 0, flag; part < 25; part++) {
            compute();
            if (is_fixed) MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &flag, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&window);
}

// One column of a wide matrix goes back and forth.
OWN column(void) {
    enum { ROWS = 100000, COLUMNS = 40 };
    static float matrix[ROWS * COLUMNS];
    MPI_Datatype type;
    MPI_Type_vector(ROWS, 1, is_fixed ? 1 : COLUMNS, MPI_FLOAT, &type);
    MPI_Type_commit(&type);
    for (int round = 0; round < 200; round++)
        MPI_Sendrecv(matrix, 1, type, 1 - rank, 0, matrix + (is_fixed ? ROWS : 1), 1, type, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

// The receiver asks for the last message first.
OWN backwards(void) {
    enum { MESSAGES = 4000 };
    static MPI_Request requests[MESSAGES];
    static int values[MESSAGES];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; rank == 0 && i < MESSAGES; i++) MPI_Isend(&values[i], 1, MPI_INT, 1, i, WORLD, &requests[i]);
        for (int i = 0; rank == 1 && i < MESSAGES; i++)
            MPI_Recv(&values[i], 1, MPI_INT, 0, is_fixed ? i : MESSAGES - 1 - i, WORLD, MPI_STATUS_IGNORE);
        if (rank == 0) MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
}

OWN two_threads(void) {
    for (int round = 0; round < 15; round++) {
#pragma omp parallel num_threads(2)
        for (int part = 0; part < 20; part++) compute();
        MPI_Barrier(WORLD);
    }
}

// Both ranks poll for a result that is there long before they look.
OWN back_off(void) {
    for (int round = 0; round < 15; round++) {
        for (int part = 0; part < 10; part++) compute();
        if (!is_fixed) sleep_ms(20);
        MPI_Barrier(WORLD);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(absent_target), SCENARIO(column), SCENARIO(backwards), SCENARIO(two_threads), SCENARIO(back_off),
    };
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    is_fixed = argc > 2;
    CHOSEN(scenarios, argv)();
    MPI_Finalize();
}
