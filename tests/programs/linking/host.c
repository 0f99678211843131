// Usage: host now|deep|deep_lazy PLUG_IN... Opens, runs and closes each in turn; the Nth makes N barriers.
#define _GNU_SOURCE
#include <dlfcn.h>

#include "../testing.h"

int main(int argc, char **argv) {
    start(&argc, &argv);
    int flags = (strstr(argv[1], "lazy") ? RTLD_LAZY : RTLD_NOW) | (strstr(argv[1], "deep") ? RTLD_DEEPBIND : 0);
    for (int number = 1; number + 1 < argc; number++) {
        void *plug_in = dlopen(argv[number + 1], flags);
        CHECK(plug_in != NULL);
        ((void (*)(int))dlsym(plug_in, "run"))(number);
        CHECK(dlclose(plug_in) == 0);
    }
    finish();
}
