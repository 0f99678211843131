// Code that runs in the middle of other code, on one rank. Build with -finstrument-functions.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "../testing.h"

static volatile sig_atomic_t signals;

static void on_timer(int signal_number) { signals++; }

static void set_timer(long period_us) {
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, period_us}, {0, period_us}};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static void send_to_self(int tag) {
    int token = 0;
    COUNT(MPI_Sendrecv_replace(&token, 1, MPI_INT, 0, tag, 0, tag, WORLD, MPI_STATUS_IGNORE));
}

// The handler's first visit, at which the tracer learns of it, is likely to come inside malloc.
static void signal_in_malloc(void) {
    static void *blocks[256];
    set_timer(20000);
    for (unsigned turn = 0; signals < 3; turn++) {
        free(blocks[turn % 256]);
        blocks[turn % 256] = malloc(2000 + turn * 7919 % 5000);
    }
    set_timer(0);
}

// Too seldom for the handler to be throttled at once.
static void signals_in_calls(void) {
    set_timer(200);
    for (int call = 0; call < 300000; call++) send_to_self(call % 100);
    set_timer(0);
}

static jmp_buf before_the_error;

static void jump_back(MPI_Comm *comm, int *error, ...) { longjmp(before_the_error, 1); }

// The calls that are left by a jump are not counted: they have no end.
static void error_handler_jumps(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_back, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    for (volatile int turn = 0; turn < 100; turn++) {
        if (setjmp(before_the_error) == 0) MPI_Send(&rank, 1, MPI_INT, 99, 0, WORLD);
        send_to_self(0);
    }
}

static volatile int is_marking;

// Slow enough not to be throttled.
static void marked(void) {
    for (volatile int turn = 0; turn < 30000; turn++) {}
    is_marking = 1;
}

static void *mark_for_ever(void *unused) {
    send_to_self(0);
    for (;;) marked(), MPI_Pcontrol(0x52530001, "step"), MPI_Pcontrol(0x52530002, "step");
    return NULL;
}

static void marks_during_finalize(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, mark_for_ever, NULL) == 0);
    while (!is_marking) sleep_ms(1);
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(signal_in_malloc), SCENARIO(signals_in_calls), SCENARIO(error_handler_jumps),
        SCENARIO(marks_during_finalize),
    };
    int provided;
    COUNT(MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided));
    CHOSEN(scenarios, argv)();
    finish();
}
