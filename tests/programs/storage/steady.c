// A job whose trace lies on storage that stalls or fills up. It takes turns with the test through files in its
// working directory, which is on a healthy disk.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../testing.h"

static void announce(const char *name) {
    if (rank == 0) fclose(fopen(name, "w"));
}

static void await(const char *name) {
    while (access(name, F_OK) != 0) sleep_ms(5);
}

// Tags that seldom repeat make long records: about 8 bytes a call.
static void send_to_self(long calls) {
    for (long call = 0; call < calls; call++) {
        int token = 0, tag = call * 7919 % 32000;
        COUNT(MPI_Sendrecv_replace(&token, 1, MPI_INT, 0, tag, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    }
}

static void *in_new_thread(void *unused) {
    send_to_self(1000);
    return NULL;
}

// All that gives the tracer something to write: blocks, call paths, a communicator, a thread, and children.
static void work_while_frozen(long calls) {
    COUNT(MPI_Barrier(WORLD));
    announce("started");
    await("frozen");
    MPI_Comm comm;
    pthread_t thread;
    COUNT(MPI_Comm_dup(WORLD, &comm));
    send_to_self(calls);
    CHECK(pthread_create(&thread, NULL, in_new_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    sleep_ms(300);
    CHECK(system("true") == 0);
    pid_t child = fork();
    if (child == 0) exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    COUNT(MPI_Barrier(comm));
    announce("worked");
}

static void finalizes(void) { work_while_frozen(100000), finish(); }
static void floods(void) { work_while_frozen(8000000), finish(); }
static void exits(void) { work_while_frozen(100000), report_calls(), exit(3); }

static void aborts(void) {
    work_while_frozen(100000);
    count_call("MPI_Abort");
    report_calls();
    MPI_Abort(WORLD, 3);
}

static void is_killed(void) { work_while_frozen(100000), report_calls(), await("written"), raise(SIGKILL); }

// Returns whether all of it fitted.
static int write_to_disk(const char *path, long kilobytes) {
    static const char kilobyte[1000];
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(file >= 0);
    while (kilobytes > 0 && write(file, kilobyte, sizeof kilobyte) == sizeof kilobyte) kilobytes--;
    close(file);
    return kilobytes == 0;
}

static long free_kilobytes(void) {
    struct statvfs disk;
    CHECK(statvfs("disk", &disk) == 0);
    return disk.f_bavail * disk.f_frsize / 1000;
}

// The rest are for a disk of 16 MB. Unbounded, this trace would take more than all of it.
static void writes_results_last(void) {
    send_to_self(2000000);
    CHECK(write_to_disk("disk/results", 12000));
    finish();
}

static void leaves_little_room(void) {
    CHECK(write_to_disk("disk/checkpoint", 12000));
    send_to_self(2000000);
    CHECK(write_to_disk("disk/results", 1500));
    finish();
}

static void fills_the_disk(void) {
    send_to_self(150000);
    while (free_kilobytes() > 14500) sleep_ms(5);
    CHECK(!write_to_disk("disk/checkpoint", 16000));
    while (free_kilobytes() < 500) send_to_self(1000), sleep_ms(1);
    CHECK(write_to_disk("disk/results", 400));
    finish();
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(finalizes), SCENARIO(floods),    SCENARIO(exits),
        SCENARIO(aborts),    SCENARIO(is_killed), SCENARIO(writes_results_last),
        SCENARIO(leaves_little_room),             SCENARIO(fills_the_disk),
    };
    int provided;
    COUNT(MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided));
    MPI_Comm_rank(WORLD, &rank);
    CHOSEN(scenarios, argv)();
}
