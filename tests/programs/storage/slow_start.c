// Usage: slow_start RANK OPERATION. That rank of two prints each of its operations on the trace's folder, and the one
// named takes longer than any rank waits for the roll call. Link with -rdynamic, so that the tracer uses these functions.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../testing.h"

enum { DELAY_MS = 3200, HEAD_START_MS = 100 };
static const char *slow_operation;
static int is_chosen, has_slept;

static void before(const char *function, const char *path) {
    const char *name = strstr(path, "/trace");
    if (!slow_operation || !name) return;
    char operation[96];
    snprintf(operation, sizeof operation, "%s %s", function, name);
    // The rest of a draft's name differs from run to run.
    char *draft = strstr(operation, ".draft");
    if (draft) draft[strlen(".draft")] = 0;
    if (is_chosen) printf("operation %s\n", operation), fflush(stdout);
    if (has_slept || (is_chosen && strcmp(operation, slow_operation) != 0)) return;
    has_slept = 1;
    // The other rank starts late, so that the chosen one makes the folder.
    sleep_ms(is_chosen ? DELAY_MS : HEAD_START_MS);
}

static void before_use(const char *function, int file) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0) before(function, path);
}

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return before(flags & O_CREAT ? "create" : "open", path), REAL(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) { return before("mkdir", path), REAL(mkdir)(path, mode); }
int unlink(const char *path) { return before("unlink", path), REAL(unlink)(path); }
DIR *opendir(const char *path) { return before("opendir", path), REAL(opendir)(path); }
ssize_t read(int file, void *bytes, size_t length) { return before_use("read", file), REAL(read)(file, bytes, length); }

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return before("link", to), REAL(linkat)(from_folder, from, to_folder, to, flags);
}

ssize_t write(int file, const void *bytes, size_t length) {
    return before_use("write", file), REAL(write)(file, bytes, length);
}

ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
    return before_use("write", file), REAL(pwrite64)(file, bytes, length, offset);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    int sum;
    is_chosen = strcmp(getenv("OMPI_COMM_WORLD_RANK"), argv[1]) == 0;
    slow_operation = argv[2];
    start(&argc, &argv);
    slow_operation = NULL;
    COUNT(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD));
    CHECK(sum == 1);
    finish();
}
