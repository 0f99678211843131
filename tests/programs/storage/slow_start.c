// Usage: slow_start RANK NUMBER. On that rank of two, the NUMBERth kind of operation on the trace's folder takes
// longer than any rank waits for the roll call. Link with -rdynamic, so that the tracer uses the functions below.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../testing.h"

enum { DELAY_MS = 3200, MOST_KINDS = 64 };
static int slow_kind, kinds;
static char seen[MOST_KINDS][96];

// A kind is a function and a file name, so that the roll call's repeated looks count once.
static void before(const char *function, const char *path) {
    const char *name = strstr(path, "/trace");
    if (slow_kind == 0 || !name) return;
    char kind[sizeof *seen];
    snprintf(kind, sizeof kind, "%s %s", function, name);
    for (int earlier = 0; earlier < kinds; earlier++)
        if (strcmp(seen[earlier], kind) == 0) return;
    CHECK(kinds < MOST_KINDS);
    strcpy(seen[kinds], kind);
    if (++kinds != slow_kind) return;
    printf("delayed %s\n", kind);
    sleep_ms(DELAY_MS);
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
    int own = atoi(getenv("PMI_RANK") ?: getenv("OMPI_COMM_WORLD_RANK")), sum;
    if (own == atoi(argv[1])) slow_kind = atoi(argv[2]);
    start(&argc, &argv);
    slow_kind = 0;
    COUNT(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD));
    CHECK(sum == 1);
    finish();
}
