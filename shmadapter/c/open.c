/* open, which blocks on a named pipe until the other end is opened. */
#include <fcntl.h>
#include <sys/stat.h>

#include "internal.h"

/* tee consumes nothing from the pipe, and returns zero only if the pipe is empty and has no writer. */
static bool has_had_writer(int fd)
{
    int scratch_pipe[2];
    if (sys(poll, (&(struct pollfd){fd, POLLIN, 0}), 1, 0) > 0 || sys(pipe, scratch_pipe) < 0) return true;
    bool has_writer = sys(tee, fd, scratch_pipe[1], 1, SPLICE_F_NONBLOCK) != 0;
    sys(close, scratch_pipe[0]);
    sys(close, scratch_pipe[1]);
    return has_writer;
}

static long await_writer(int fd)
{
    long interrupted = 0;
    while (!interrupted && !has_had_writer(fd)) {
        watch_ipc(true);
        interrupted = wait_interruptible(NEVER);
    }
    if (interrupted) sys(close, fd);
    return interrupted ? interrupted : fd;
}

static long open_pipe(int directory_fd, const char *path, int flags, int mode)
{
    bool blocks = !(flags & (O_NONBLOCK | O_PATH));
    long fd = retry_call(CALL(SYS_openat, directory_fd, path, flags | O_NONBLOCK, mode), -ENXIO, true, blocks ? NEVER : 0);
    if (fd < 0 || !blocks) return fd;
    sys(fcntl, fd, F_SETFL, flags);
    return (flags & O_ACCMODE) == O_RDONLY ? await_writer(fd) : fd;
}

SYSCALL(openat, int directory_fd, const char *path, int flags, int mode)
{
    struct stat file;
    long found = sys(newfstatat, directory_fd, path, &file, 0);
    if (found == -EFAULT) return found;
    return found == 0 && S_ISFIFO(file.st_mode) ? open_pipe(directory_fd, path, flags, mode) : open_synthetic_file(path, flags);
}

SYSCALL(open, const char *path, int flags, int mode) { return on_openat(AT_FDCWD, path, flags, mode); }
