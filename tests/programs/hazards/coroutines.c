// A call that is set aside while it runs, as under Argobots. The switch comes from a reduction's callback.
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../testing.h"

enum { ROUNDS = 20, SLEEP_MS = 5 };
// Argobots' default.
enum { STACK_BYTES = 16 << 10, GUARD_BYTES = 64 << 10 };

static ucontext_t coroutine, *scheduler;
static MPI_Op yielding, sleeping;

static void yield(void *in, void *out, int *length, MPI_Datatype *type) { swapcontext(&coroutine, scheduler); }
static void doze(void *in, void *out, int *length, MPI_Datatype *type) { sleep_ms(SLEEP_MS); }

// Each rank runs the callback once in such a call.
static void reduce_for_ever(void) {
    for (int value = 0;; swapcontext(&coroutine, scheduler))
        COUNT(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, yielding, WORLD));
}

static void resume(void) {
    ucontext_t here;
    scheduler = &here;
    CHECK(swapcontext(&here, &coroutine) == 0);
}

static void call_meanwhile(MPI_Comm comm) {
    int value = 0;
    COUNT(MPI_Reduce(rank ? &value : MPI_IN_PLACE, &value, 1, MPI_INT, sleeping, 0, comm));
}

static void *resume_and_call(void *unused) {
    resume();
    COUNT(MPI_Barrier(MPI_COMM_SELF));
    return NULL;
}

static void finish_here(void) { resume_and_call(NULL); }

static void finish_on_another_thread(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, resume_and_call, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {SCENARIO(finish_here), SCENARIO(finish_on_another_thread)};
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(guard, GUARD_BYTES, PROT_NONE) == 0);
    MPI_Comm other;
    int provided;
    COUNT(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided));
    MPI_Comm_rank(WORLD, &rank);
    COUNT(MPI_Comm_dup(WORLD, &other));
    MPI_Op_create(yield, 1, &yielding);
    MPI_Op_create(doze, 1, &sleeping);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guard + GUARD_BYTES, .ss_size = STACK_BYTES};
    makecontext(&coroutine, reduce_for_ever, 0);
    for (int round = 0; round < ROUNDS; round++) {
        resume();
        call_meanwhile(other);
        CHOSEN(scenarios, argv)();
    }
    finish();
}
