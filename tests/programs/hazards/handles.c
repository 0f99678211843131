// Handles that are shared, idle, or freed and given out again, on two ranks.
#include "../testing.h"

enum { MANY = 200 };

static int out[MANY], in[MANY];

// MPIs give all sends that are over at once the same handle. Message i has i % 3 + 1 ints.
static void shared_handle(void) {
    MPI_Request requests[MANY];
    for (int i = 0; rank == 0 && i < MANY; i++) COUNT(MPI_Isend(out + 1, i % 3 + 1, MPI_INT, 1, i, WORLD, &requests[i]));
    for (int i = MANY - 1; i >= MANY / 2 && rank == 0; i--) COUNT(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    if (rank == 0) COUNT(MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; rank == 1 && i < MANY; i++) {
        COUNT(MPI_Recv(in, 3, MPI_INT, 0, i, WORLD, MPI_STATUS_IGNORE));
        CHECK(in[i % 3] == i % 3 + 1);
    }
}

// Of a null, a never started, a finished and an active request, two carry one int each way.
static void inactive_requests(void) {
    MPI_Request requests[4] = {MPI_REQUEST_NULL};
    int other = 1 - rank, index, count, indices[4];
    COUNT(MPI_Send_init(out, 9, MPI_INT, other, 0, WORLD, &requests[1]));
    for (int i = 2; i < 4; i++) {
        COUNT(MPI_Recv_init(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, i, WORLD, &requests[i]));
        COUNT(MPI_Start(&requests[i]));
        COUNT(MPI_Send(&out[i], 1, MPI_INT, other, i, WORLD));
        COUNT(MPI_Waitany(i + 1, requests, &index, MPI_STATUS_IGNORE));
        CHECK(index == i && in[i] == i);
    }
    COUNT(MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE));
    COUNT(MPI_Testsome(4, requests, &count, indices, MPI_STATUSES_IGNORE));
    CHECK(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
    COUNT(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
    for (int i = 1; i < 4; i++) COUNT(MPI_Request_free(&requests[i]));
}

// Each way 1, 2 and 3 ints, whose type and communicator are freed, and made anew, before the wait.
static void freed_before_completion(void) {
    MPI_Request requests[6];
    for (int round = 0; round < 3; round++) {
        MPI_Datatype type;
        MPI_Comm comm;
        MPI_Type_contiguous(round + 1, MPI_INT, &type);
        MPI_Type_commit(&type);
        COUNT(MPI_Comm_split(WORLD, 0, round % 2 ? rank : -rank, &comm));
        COUNT(MPI_Irecv(in + 4 * round, 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[2 * round]));
        COUNT(MPI_Isend(out + 1, 1, type, round % 2 ? 1 - rank : rank, 0, comm, &requests[2 * round + 1]));
        MPI_Type_free(&type);
        COUNT(MPI_Comm_free(&comm));
        if (round > 0) COUNT(MPI_Waitall(2 * round + 2, requests, MPI_STATUSES_IGNORE));
    }
    CHECK(in[0] == 1 && in[5] == 2 && in[10] == 3);
}

// One cancellation succeeds and is restarted; one comes too late. Two messages of one int each way.
static void cancellations(void) {
    MPI_Request request;
    MPI_Status status;
    int cancelled, done;
    COUNT(MPI_Recv_init(in, 1, MPI_INT, 1 - rank, 0, WORLD, &request));
    COUNT(MPI_Start(&request));
    COUNT(MPI_Cancel(&request));
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNT(MPI_Barrier(WORLD));
    for (int i = 1; i <= 2; i++) COUNT(MPI_Send(&out[i], 1, MPI_INT, 1 - rank, 0, WORLD));
    COUNT(MPI_Start(&request));
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
    COUNT(MPI_Request_free(&request));
    COUNT(MPI_Irecv(in + 1, 1, MPI_INT, 1 - rank, 0, WORLD, &request));
    do COUNT(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
    while (!done);
    COUNT(MPI_Cancel(&request));
    COUNT(MPI_Wait(&request, &status));
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(!cancelled && in[0] == 1 && in[1] == 2);
}

// Two requests are cancelled and freed, and only the first in time. Then three messages of one int each way.
static void cancelled_and_freed(void) {
    MPI_Request request;
    int done;
    COUNT(MPI_Irecv(in, 1, MPI_INT, 1 - rank, 0, WORLD, &request));
    COUNT(MPI_Cancel(&request));
    COUNT(MPI_Request_free(&request));
    COUNT(MPI_Barrier(WORLD));
    for (int i = 1; i <= 3; i++) COUNT(MPI_Send(&out[i], 1, MPI_INT, 1 - rank, 0, WORLD));
    COUNT(MPI_Irecv(in, 1, MPI_INT, 1 - rank, 0, WORLD, &request));
    do COUNT(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
    while (!done);
    COUNT(MPI_Cancel(&request));
    COUNT(MPI_Request_free(&request));
    for (int i = 1; i <= 2; i++) COUNT(MPI_Recv(in + i, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(in[0] == 1 && in[2] == 3);
}

// Each way 1 and 2 ints, received in the opposite order to that in which they were probed.
static void matched_probes(void) {
    MPI_Message messages[3];
    MPI_Request request;
    for (int i = 1; i <= 2; i++) COUNT(MPI_Send(&out[i], i, MPI_INT, 1 - rank, 0, WORLD));
    for (int i = 0; i < 3; i++) COUNT(MPI_Mprobe(i < 2 ? MPI_ANY_SOURCE : MPI_PROC_NULL, 0, WORLD, &messages[i], MPI_STATUS_IGNORE));
    COUNT(MPI_Mrecv(in, 2, MPI_INT, &messages[2], MPI_STATUS_IGNORE));
    COUNT(MPI_Imrecv(in + 1, 2, MPI_INT, &messages[1], &request));
    COUNT(MPI_Mrecv(in, 1, MPI_INT, &messages[0], MPI_STATUS_IGNORE));
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(in[0] == 1 && in[2] == 3);
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(shared_handle), SCENARIO(inactive_requests), SCENARIO(freed_before_completion),
        SCENARIO(cancellations), SCENARIO(cancelled_and_freed), SCENARIO(matched_probes),
    };
    for (int i = 0; i < MANY; i++) out[i] = i;
    start(&argc, &argv);
    CHOSEN(scenarios, argv)();
    finish();
}
