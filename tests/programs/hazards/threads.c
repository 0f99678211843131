// MPI_THREAD_MULTIPLE: what one thread frees, another is given at once.
#include <pthread.h>

#include "../testing.h"

enum { THREADS = 4 };

static MPI_Comm comms[THREADS];
static MPI_Request handed_over[THREADS];
static int received[THREADS][THREADS];

static void in_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

// Thread t sends its own rank 5,000 messages of t + 1 ints, and takes every other by a matched probe.
static void *churn_requests(void *argument) {
    int thread = (long)argument;
    for (int lap = 0; lap < 5000; lap++) {
        int out[THREADS] = {lap}, in[THREADS];
        MPI_Request requests[2];
        MPI_Message message;
        COUNT(MPI_Isend(out, thread + 1, MPI_INT, rank, thread, WORLD, &requests[0]));
        if (lap % 2) {
            COUNT(MPI_Irecv(in, THREADS, MPI_INT, MPI_ANY_SOURCE, thread, WORLD, &requests[1]));
        } else {
            COUNT(MPI_Mprobe(MPI_ANY_SOURCE, thread, WORLD, &message, MPI_STATUS_IGNORE));
            COUNT(MPI_Imrecv(in, THREADS, MPI_INT, &message, &requests[1]));
        }
        COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        CHECK(in[0] == lap);
    }
    return NULL;
}

// Thread t makes a communicator from its own, and leaves a receive of t + 1 ints to the main thread.
static void *create_and_hand_over(void *argument) {
    int thread = (long)argument, out[THREADS] = {thread};
    MPI_Group everyone;
    MPI_Comm comm;
    // So that the ranks' threads come in opposite orders.
    sleep_ms(20 * (rank ? thread : THREADS - thread));
    MPI_Comm_group(comms[thread], &everyone);
    COUNT(MPI_Comm_create_group(comms[thread], everyone, 0, &comm));
    MPI_Group_free(&everyone);
    COUNT(MPI_Irecv(received[thread], THREADS, MPI_INT, MPI_ANY_SOURCE, thread, comm, &handed_over[thread]));
    COUNT(MPI_Ssend(out, thread + 1, MPI_INT, 1 - rank, thread, comm));
    COUNT(MPI_Comm_free(&comm));
    return NULL;
}

static MPI_Request cancelled_request;
static MPI_Datatype freed_type;

static void *cancel_later(void *unused) {
    sleep_ms(100);
    COUNT(MPI_Cancel(&cancelled_request));
    return NULL;
}

// The job's first cancel comes while this thread waits already. Then one message of one int.
static void cancelled_by_another(void) {
    pthread_t thread;
    int token = 0;
    COUNT(MPI_Irecv(&token, 1, MPI_INT, rank, 0, WORLD, &cancelled_request));
    MPI_Request awaited = cancelled_request;
    CHECK(pthread_create(&thread, NULL, cancel_later, NULL) == 0);
    COUNT(MPI_Wait(&awaited, MPI_STATUS_IGNORE));
    pthread_join(thread, NULL);
    COUNT(MPI_Sendrecv_replace(&token, 1, MPI_INT, rank, 0, rank, 0, WORLD, MPI_STATUS_IGNORE));
}

static void *free_type_and_receive(void *unused) {
    MPI_Message message;
    COUNT(MPI_Mprobe(rank, 0, WORLD, &message, MPI_STATUS_IGNORE));
    MPI_Type_free(&freed_type);
    COUNT(MPI_Mrecv(received[0], 3, MPI_INT, &message, MPI_STATUS_IGNORE));
    return NULL;
}

// A message of three ints, whose type is freed before the send returns.
static void type_freed_by_another(void) {
    pthread_t thread;
    int out[3] = {1, 2, 3};
    MPI_Type_contiguous(3, MPI_INT, &freed_type);
    MPI_Type_commit(&freed_type);
    CHECK(pthread_create(&thread, NULL, free_type_and_receive, NULL) == 0);
    COUNT(MPI_Ssend(out, 1, freed_type, rank, 0, WORLD));
    pthread_join(thread, NULL);
    CHECK(received[0][2] == 3);
}

static void requests(void) { in_threads(churn_requests); }

static void communicators(void) {
    for (int i = 0; i < THREADS; i++) COUNT(MPI_Comm_dup(WORLD, &comms[i]));
    in_threads(create_and_hand_over);
    COUNT(MPI_Waitall(THREADS, handed_over, MPI_STATUSES_IGNORE));
    for (int i = 0; i < THREADS; i++) CHECK(received[i][0] == i);
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(requests), SCENARIO(communicators), SCENARIO(cancelled_by_another), SCENARIO(type_freed_by_another),
    };
    int provided;
    COUNT(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided));
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank);
    CHOSEN(scenarios, argv)();
    finish();
}
