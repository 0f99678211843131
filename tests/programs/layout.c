// Prints what `Abi` holds, as mpi.h defines it. A handle that is a variable's address prints as its name.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

#define NUMBER(field, value) printf(#field ": %d\n", (int)(value))
#define WORD(field, value) print_word(#field, (size_t)(value))

static void print_word(const char *field, size_t word) {
    Dl_info variable;
    if (dladdr((void *)word, &variable) && variable.dli_sname) printf("%s: %s\n", field, variable.dli_sname);
    else printf("%s: %zu\n", field, word);
}

int main(void) {
    NUMBER(handle_bytes, sizeof(MPI_Comm));
    NUMBER(status_bytes, sizeof(MPI_Status));
    NUMBER(status_source_at, offsetof(MPI_Status, MPI_SOURCE));
    NUMBER(status_tag_at, offsetof(MPI_Status, MPI_TAG));
    NUMBER(status_error_at, offsetof(MPI_Status, MPI_ERROR));
    WORD(status_ignore, MPI_STATUS_IGNORE);
    WORD(statuses_ignore, MPI_STATUSES_IGNORE);
    WORD(in_place, MPI_IN_PLACE);
    WORD(comm_world, MPI_COMM_WORLD);
    WORD(comm_self, MPI_COMM_SELF);
    WORD(comm_null, MPI_COMM_NULL);
    WORD(request_null, MPI_REQUEST_NULL);
    WORD(datatype_null, MPI_DATATYPE_NULL);
    WORD(byte, MPI_BYTE);
    WORD(float, MPI_FLOAT);
    WORD(sum, MPI_SUM);
    NUMBER(any_source, MPI_ANY_SOURCE);
    NUMBER(any_tag, MPI_ANY_TAG);
    NUMBER(proc_null, MPI_PROC_NULL);
    NUMBER(root, MPI_ROOT);
    NUMBER(undefined, MPI_UNDEFINED);
    NUMBER(cart, MPI_CART);
    NUMBER(graph, MPI_GRAPH);
    NUMBER(dist_graph, MPI_DIST_GRAPH);
    NUMBER(combiner_named, MPI_COMBINER_NAMED);
    NUMBER(lock_exclusive, MPI_LOCK_EXCLUSIVE);
    NUMBER(thread_serialized, MPI_THREAD_SERIALIZED);
    NUMBER(err_truncate, MPI_ERR_TRUNCATE);
    NUMBER(err_unsupported_operation, MPI_ERR_UNSUPPORTED_OPERATION);
    return 0;
}
