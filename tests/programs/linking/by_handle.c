// Reaches MPICH as a language binding might, through dlsym alone. The argument is `local` or `global`.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <string.h>

enum { COMM_WORLD = 0x44000000 };

static int lies_in(void *address, const char *library) {
    Dl_info module;
    return dladdr(address, &module) && strstr(module.dli_fname, library);
}

int main(int argc, char **argv) {
    void *mpi = dlopen("libmpich.so.12", RTLD_NOW | (strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL));
    int (*init)(void *, void *) = dlsym(mpi, "MPI_Init"), (*finalize)(void) = dlsym(mpi, "MPI_Finalize");
    int (*barrier)(int) = dlsym(mpi, "MPI_Barrier");
    assert(dlerror() == NULL);
    init(NULL, NULL);
    for (int turn = 0; turn < 10; turn++) barrier(COMM_WORLD);

    // Every other look-up gives what it always did.
    assert(lies_in(dlsym(mpi, "MPI_Comm_rank"), "libmpich") && lies_in(dlsym(RTLD_DEFAULT, "puts"), "libc.so"));
    assert(dlsym(mpi, "MPI_Nonsense") == NULL && strstr(dlerror(), "MPI_Nonsense"));
    assert(dlsym(dlopen("libm.so.6", RTLD_NOW), "MPI_Barrier") == NULL && dlerror() != NULL);
    return finalize();
}
