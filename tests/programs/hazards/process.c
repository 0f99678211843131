// What a process may do around MPI, on two ranks. Each swap is one int each way.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../testing.h"

static void swap(MPI_Comm comm) {
    int other;
    COUNT(MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 0, &other, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE));
    CHECK(other == 1 - rank);
}

// As libraries such as PETSc clean up.
static int on_delete(MPI_Comm self, int key, void *value, void *state) {
    MPI_Comm comm;
    swap(WORLD);
    COUNT(MPI_Comm_dup(WORLD, &comm));
    swap(comm);
    COUNT(MPI_Barrier(comm));
    COUNT(MPI_Comm_free(&comm));
    return MPI_SUCCESS;
}

static void callback_in_finalize(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    finish();
}

static void swap_and_finish(void) {
    swap(WORLD);
    finish();
}

static void finalize_at_exit(void) { atexit(swap_and_finish); }

// The launcher kills the rest once a rank has left, so neither leaves before both have reported.
static void never_finalize(void) {
    report_calls();
    fclose(fopen(rank ? "done-1" : "done-0", "w"));
    while (access(rank ? "done-0" : "done-1", F_OK) != 0) sleep_ms(1);
}

// The swap during the pause is not recorded.
static void pause_and_never_finalize(void) {
    MPI_Pcontrol(0);
    swap(WORLD);
    MPI_Pcontrol(1);
    swap(WORLD);
    swap(WORLD);
    never_finalize();
}

// The child runs its exit handlers, which must leave the parent's trace alone.
static void children(void) {
    int status;
    pid_t child = fork();
    if (child == 0) exit(5);
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 5);
    status = system("exit 6");
    CHECK(WEXITSTATUS(status) == 6);
    swap_and_finish();
}

static void change_directory(void) {
    mkdir("elsewhere", 0700);
    CHECK(chdir("elsewhere") == 0);
    swap_and_finish();
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(callback_in_finalize), SCENARIO(finalize_at_exit), SCENARIO(never_finalize),
        SCENARIO(children),             SCENARIO(change_directory), SCENARIO(pause_and_never_finalize),
    };
    start(&argc, &argv);
    swap(WORLD);
    CHOSEN(scenarios, argv)();
}
