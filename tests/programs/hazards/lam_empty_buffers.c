// Linked into a program, this mends a bug of LAM 7.1.4.
//
// In MPI_Init, LAM gives readv and writev buffers of length 0 whose address it never sets. Linux checks the address
// all the same, so MPI_Init fails with EFAULT whenever the stack's leftovers lie outside user space. They vary with
// the processor and the run, since lazy binding saves the vector registers there.
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t transfer(long call, int file, const struct iovec *buffers, int count) {
    struct iovec mended[count];
    for (int i = 0; i < count; i++) mended[i] = buffers[i].iov_len > 0 ? buffers[i] : (struct iovec){NULL, 0};
    return syscall(call, file, mended, count);
}

ssize_t readv(int file, const struct iovec *buffers, int count) {
    return transfer(SYS_readv, file, buffers, count);
}

ssize_t writev(int file, const struct iovec *buffers, int count) {
    return transfer(SYS_writev, file, buffers, count);
}
