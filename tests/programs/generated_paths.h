// What the generated programs share. Each keeps the lines of its own call path, as the right answer.
#include <alloca.h>
#include <mpi.h>
#include <stdio.h>

static int lines[256], depth;
static unsigned long state;

__attribute__((noinline)) static unsigned draw(unsigned below) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % below;
}

// Leaves stale return addresses in place, which is what could mislead the tracer.
#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

// What follows the call differs from line to line, so that the compiler merges no two calls.
#define CALL(call) (lines[depth++] = __LINE__, call, depth--, KEEP_LINE(__LINE__))
#define KEEP_LINE(line) ({ __asm__ volatile("# %c0" : : "i"(line) : "memory"); })

__attribute__((noinline)) static void print_path(int line) {
    printf("path %d", line);
    for (int level = depth; level > 0; level--) printf(" %d", lines[level - 1]);
    puts("");
}

#define BARRIER() (MPI_Barrier(MPI_COMM_SELF), print_path(__LINE__), KEEP_LINE(__LINE__))
