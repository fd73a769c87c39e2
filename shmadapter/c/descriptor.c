/* The table from descriptors to objects, and the calls that duplicate and close descriptors. A simulated object
 * also has a real placeholder descriptor, so the kernel allocates the numbers and stores the flags. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "internal.h"

enum { MEMORY_DEVICES = 1, RANDOM_DEVICE = 8, URANDOM_DEVICE = 9, RANGE_CLOEXEC = 4 };

static const struct object no_object;

static bool is_launcher_output(const struct stat *file)
{
    for (size_t i = 0; i < ARRAY_SIZE(kernel_state->outputs); i++)
        if (file->st_dev == kernel_state->outputs[i].device && file->st_ino == kernel_state->outputs[i].inode) return true;
    return false;
}

bool is_output(int fd)
{
    struct stat file;
    return sys(fstat, fd, &file) == 0 && is_launcher_output(&file);
}

static enum kind classify_descriptor(int fd)
{
    struct stat file;
    if (sys(fstat, fd, &file) < 0) return KIND_UNKNOWN;
    if (S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES)
        return minor(file.st_rdev) == RANDOM_DEVICE || minor(file.st_rdev) == URANDOM_DEVICE ? KIND_RANDOM : KIND_FILE;
    if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode) || S_ISBLK(file.st_mode)) return KIND_FILE;
    return is_launcher_output(&file) ? KIND_OUTPUT : KIND_EXTERNAL;
}

static struct object get_descriptor_entry(int fd) { return fd >= 0 && fd < DESCRIPTOR_LIMIT ? get_current_process()->descriptors[fd] : no_object; }

struct object get_object(int fd)
{
    struct object object = get_descriptor_entry(fd);
    if (object.kind == KIND_UNKNOWN && fd >= 0 && (object.kind = classify_descriptor(fd))) install_object(fd, object);
    return object;
}

struct slot *get_slot(int fd) { return get_descriptor_entry(fd).kind == KIND_SOCKET ? &table->slots[get_descriptor_entry(fd).index] : NULL; }

/* Other threads may run in count_idle_call, and close the descriptor. */
struct slot *begin_socket_call(int fd)
{
    if (get_slot(fd)) count_idle_call();
    return get_slot(fd);
}

struct object retain_object(struct object object)
{
    if (is_simulated(object)) kernel_state->references[object.kind][object.index]++;
    return object;
}

void release_object(struct object object)
{
    if (!is_simulated(object) || --kernel_state->references[object.kind][object.index] > 0) return;
    remove_epoll_items(object);
    if (object.kind == KIND_SOCKET) post_request((struct request){.op = OP_CLOSE, .socket = object.index}, NULL);
}

/* Holds a reference to object until the call ends, as Linux does, even if another thread closes it. */
void pin_object(struct object object)
{
    struct object old = current->pinned_object;
    current->pinned_object = retain_object(object);
    release_object(old);
}

/* Maps fd, the result of a real system call, to object. A negative fd is returned unchanged. */
long install_object(long fd, struct object object)
{
    if (fd >= DESCRIPTOR_LIMIT && is_simulated(object)) fail_run("it has more than %d descriptors", DESCRIPTOR_LIMIT);
    if (fd < 0 || fd >= DESCRIPTOR_LIMIT) return fd;
    struct process *p = get_current_process();
    struct object old = p->descriptors[fd];
    p->descriptors[fd] = retain_object(object);
    p->descriptor_count = MAX(p->descriptor_count, fd + 1);
    release_object(old);
    return fd;
}

/* Maps fd to the first free object of that kind. */
long allocate_object(long fd, enum kind kind, int limit)
{
    if (fd < 0) return fd;
    for (int i = 0; i < limit; i++)
        if (kernel_state->references[kind][i] == 0) return install_object(fd, (struct object){kind, i});
    sys(close, fd);
    return -EMFILE;
}

void release_descriptors(struct process *p, bool only_closed)
{
    for (int fd = 0; fd < p->descriptor_count; fd++) {
        if (p->descriptors[fd].kind == KIND_UNKNOWN || (only_closed && sys(fcntl, fd, F_GETFD) >= 0)) continue;
        release_object(p->descriptors[fd]);
        p->descriptors[fd] = no_object;
    }
    notify_ipc();
}

static bool is_reserved(int fd)
{
    for (int i = 0; i < RESERVED_COUNT; i++)
        if (fd == kernel_state->reserved_fds[i]) return true;
    return false;
}

/* Closing even a file may release a lock that another thread waits for. */
SYSCALL(close, int fd)
{
    if (is_reserved(fd)) return -EBADF;
    if (get_descriptor_entry(fd).kind != KIND_SOCKET) notify_ipc();
    if (get_descriptor_entry(fd).kind) install_object(fd, no_object);
    return raw_syscall(current->call);
}

long close_unreserved_range(unsigned first, unsigned last, int flags)
{
    for (int i = 0; i < RESERVED_COUNT; i++) {
        unsigned reserved_fd = kernel_state->reserved_fds[i];
        if (reserved_fd < first || reserved_fd > last) continue;
        long result = first < reserved_fd ? close_unreserved_range(first, reserved_fd - 1, flags) : 0;
        return result < 0 || reserved_fd == last ? result : close_unreserved_range(reserved_fd + 1, last, flags);
    }
    return sys(close_range, first, last, flags);
}

SYSCALL(close_range, unsigned first, unsigned last, int flags)
{
    long result = close_unreserved_range(first, last, flags);
    if (!(flags & RANGE_CLOEXEC)) release_descriptors(get_current_process(), true);
    return result;
}

SYSCALL(dup, int fd) { return install_object(raw_syscall(current->call), get_descriptor_entry(fd)); }

SYSCALL(dup2, int fd, int new_fd)
{
    if (is_reserved(new_fd)) fail_run("descriptor %d belongs to the adapter", new_fd);
    return notify_ipc_on_success(on_dup(fd));
}
HANDLE(dup3, on_dup2);

static long handle_socket_fcntl(struct slot *s, int command, long argument)
{
    if (command != F_SETFL) return PASS_THROUGH;
    if (argument & O_ASYNC) fail_unsupported("O_ASYNC on a socket");
    s->nonblocking = !!(argument & O_NONBLOCK);
    return PASS_THROUGH;
}

SYSCALL(fcntl, int fd, int command, long argument)
{
    if (is_reserved(fd)) return -EBADF;
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) return on_dup(fd);
    if (command == F_SETLK || command == F_OFD_SETLK) return notify_ipc_on_success(raw_syscall(current->call));
    if (command == F_SETLKW || command == F_OFD_SETLKW)
        return retry_call(CALL(SYS_fcntl, fd, command == F_SETLKW ? F_SETLK : F_OFD_SETLK, argument), -EAGAIN, true, NEVER);
    struct slot *s = begin_socket_call(fd);
    return s ? handle_socket_fcntl(s, command, argument) : PASS_THROUGH;
}

static const struct object internal_object = {.kind = KIND_INTERNAL};

static long open_internal(void) { return install_object(raw_syscall(current->call), internal_object); }
HANDLE(eventfd, open_internal);
HANDLE(eventfd2, open_internal);
HANDLE(signalfd, open_internal);
HANDLE(signalfd4, open_internal);

SYSCALL(pipe, int fds[2])
{
    long result = raw_syscall(current->call);
    if (result == 0) install_object(fds[0], internal_object), install_object(fds[1], internal_object);
    return result;
}
HANDLE(pipe2, on_pipe);

SYSCALL(socketpair, void) { return on_pipe((int *)current->call->arguments[3]); }
