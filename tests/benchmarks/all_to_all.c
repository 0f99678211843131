// Every rank sends to every other in each step: once by messages, once by a collective.
#include "benchmark.h"

int main(int argc, char **argv) {
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int sent[ranks], received[ranks], ones[ranks], places[ranks];
    MPI_Request requests[2 * ranks];
    for (int peer = 0; peer < ranks; peer++) sent[peer] = places[peer] = peer, ones[peer] = 1;
    for (long steps = rounds(argc, argv, 2000); steps > 0; steps--) {
        for (int peer = 0; peer < ranks; peer++)
            MPI_Irecv(&received[peer], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
        for (int peer = 0; peer < ranks; peer++)
            MPI_Isend(&sent[peer], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[ranks + peer]);
        MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
        MPI_Alltoallv(sent, ones, places, MPI_INT, received, ones, places, MPI_INT, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
