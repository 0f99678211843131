// Two ranks in step, of which rank 1 is late. They go on until the file `continued` appears.
#include <unistd.h>

#include "../testing.h"

int main(int argc, char **argv) {
    char name[16];
    start(&argc, &argv);
    snprintf(name, sizeof name, "pid-%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    for (int step = 0, is_over = 0; !is_over; step++) {
        sleep_ms(rank ? 20 : 10);
        is_over = access("continued", F_OK) == 0;
        COUNT(MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_MIN, WORLD));
        if (step == 20 && rank == 0) fclose(fopen("started", "w"));
    }
    finish();
}
