// The same arithmetic under two names, in a file of its own.
#define SPIN(rounds) for (unsigned long i = 0, x = 3; i < (rounds) / 2; i++, x *= x) __asm__ volatile("" : "+r"(x))

__attribute__((noinline)) void even(long rounds) { SPIN(rounds); }

static __attribute__((noinline)) void hidden(long rounds) { SPIN(rounds + 1); }  // UNEVEN

// Calls `hidden`, which has no symbol once the library is stripped, and lies next to functions that have.
void uneven(long rounds) {
    hidden(rounds);
    __asm__ volatile("");
}
