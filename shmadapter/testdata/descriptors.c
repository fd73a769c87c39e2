/* Waits that mix kinds of descriptors, and child processes, for comparing with Linux. */
#include "common.h"

#include <netdb.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#define HOST_ADDRESS "127.0.1.1"

static int a, b, pipe_fds[2];
static char text[1 << 20];

static void connect_pair(void)
{
    int listen_fd = bind_socket(SOCK_STREAM, HOST_ADDRESS, 0);
    address_t name = get_local_address(listen_fd);
    a = socket(AF_INET, SOCK_STREAM, 0);
    MUST(listen(listen_fd, 1));
    MUST(connect(a, TO(name)));
    b = MUST(accept(listen_fd, NULL, NULL));
    close(listen_fd);
}

static int control_epoll(int set, int operation, int fd, unsigned events) { return epoll_ctl(set, operation, fd, &(struct epoll_event){events, {.fd = fd}}); }

static void show_events(int set, int timeout)
{
    struct epoll_event event = {0};
    int count = epoll_wait(set, &event, 1, timeout);
    printf("%d: %#x on %d\n", count, event.events, event.data.fd - (count ? set : 0));
}

CASE(epoll_modes)
{
    connect_pair();
    int set = epoll_create1(0);
    SHOW(control_epoll(set, EPOLL_CTL_MOD, b, EPOLLIN));
    SHOW(control_epoll(set, EPOLL_CTL_ADD, b, EPOLLIN));
    SHOW(control_epoll(set, EPOLL_CTL_ADD, b, EPOLLIN));
    SHOW(control_epoll(set, EPOLL_CTL_ADD, set, EPOLLIN));
    SHOW(control_epoll(b, EPOLL_CTL_ADD, a, EPOLLIN));
    SHOW_TIMED(5, epoll_wait(set, &(struct epoll_event){0}, 1, 5));
    MUST(write(a, "x", 1));
    show_events(set, -1), show_events(set, 0);
    MUST(control_epoll(set, EPOLL_CTL_MOD, b, EPOLLIN | EPOLLET));
    show_events(set, 0), show_events(set, 0);
    MUST(write(a, "y", 1));
    show_events(set, -1), show_events(set, 0);
    MUST(control_epoll(set, EPOLL_CTL_MOD, b, EPOLLIN | EPOLLOUT | EPOLLONESHOT));
    show_events(set, 0), show_events(set, 0);
    MUST(control_epoll(set, EPOLL_CTL_MOD, b, EPOLLRDHUP));
    close(a);
    show_events(set, -1);
    int copy = dup(b);
    close(b), show_events(set, 0);
    close(copy), show_events(set, 0);
}

CASE(edge_triggered_full_stream)
{
    connect_pair();
    int set = epoll_create1(0);
    long total = 0, n;
    MUST(fcntl(a, F_SETFL, O_NONBLOCK) + control_epoll(set, EPOLL_CTL_ADD, a, EPOLLOUT | EPOLLET));
    if (fork() == 0) {
        for (close(a); (n = read(b, text, sizeof text)) > 0;) total += n;
        exit(printf("%ld\n", total) < 0);
    }
    while (total < 20 << 20)
        if ((n = write(a, text, sizeof text - total % sizeof text)) > 0) total += n;
        else MUST(epoll_wait(set, &(struct epoll_event){0}, 1, -1));
    close(a), wait(NULL);
}

THREAD(write_later)
{
    usleep(5000);
    MUST(write(pipe_fds[1], &(uint64_t){1}, 8));
}

static void wake_through(int from, int to, int set)
{
    fd_set reads;
    pipe_fds[1] = to;
    start_thread(write_later);
    SHOW(poll((struct pollfd[]){{b, POLLIN, 0}, {from, POLLIN, 0}}, 2, -1));
    SHOW(read(from, text, 8));
    start_thread(write_later);
    FD_ZERO(&reads);
    FD_SET(b, &reads), FD_SET(from, &reads);
    SHOW(select(FD_SETSIZE, &reads, NULL, NULL, NULL));
    SHOW(read(from, text, 8));
    start_thread(write_later), control_epoll(set, EPOLL_CTL_ADD, from, EPOLLIN);
    show_events(set, -1);
    SHOW(read(from, text, 8));
}

CASE(mixed_waits)
{
    connect_pair();
    int set = epoll_create1(0), event = eventfd(0, 0), pair[2];
    MUST(control_epoll(set, EPOLL_CTL_ADD, b, EPOLLIN) + pipe(pair));
    wake_through(pair[0], pair[1], set);
    wake_through(event, event, set);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    wake_through(pair[0], pair[1], set);

    int outer = epoll_create1(0);
    SHOW(control_epoll(outer, EPOLL_CTL_ADD, set, EPOLLIN));
    SHOW(control_epoll(set, EPOLL_CTL_ADD, outer, EPOLLIN));
    start_thread(write_later), show_events(outer, -1);
    MUST(read(pair[0], text, 8) + write(a, "x", 1));
    SHOW(poll(&(struct pollfd){outer, POLLIN, 0}, 1, -1));
    MUST(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 8000}, sizeof(struct timeval)));
    SHOW_TIMED(8, read(pair[0], text, 1));
}

CASE(timerfds)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, 0), set = epoll_create1(0);
    uint64_t count;
    struct itimerspec left;
    SHOW(timerfd_create(77, 0));
    SHOW(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, -1}}, NULL));
    MUST(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, 5000000}}, NULL));
    SHOW(read(fd, &count, 4));
    SHOW_TIMED(5, read(fd, &count, 8));
    SHOW(timerfd_gettime(fd, &left) + left.it_value.tv_nsec + count);
    MUST(fcntl(fd, F_SETFL, O_NONBLOCK) + control_epoll(set, EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLET));
    SHOW(read(fd, &count, 8));
    MUST(timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){{0, 2000000}, *DEADLINE_IN(CLOCK_MONOTONIC, 5)}, NULL));
    show_events(set, -1), usleep(10000);
    SHOW(read(fd, &count, 8) + (count >= 6));
    show_events(set, -1);
}

CASE(dup_and_stdio)
{
    connect_pair();
    int copy = fcntl(a, F_DUPFD, 20);
    SHOW(dup2(copy, 30) + close(a) + close(copy));
    SHOW(dprintf(30, "one %d\n", 1));
    FILE *out = fdopen(dup(30), "w"), *in = fdopen(b, "r");
    SHOW(fprintf(out, "two\n") + fclose(out));
    SHOW(fcntl(30, F_SETFL, O_NONBLOCK) + recv(dup2(30, 31), text, 1, 0));
    SHOW(dup2(1, 30) + dup3(1, 31, O_CLOEXEC));
    while (fgets(text, 99, in)) printf("got %s", text);
}

CASE(many_messages)
{
    a = bind_socket(SOCK_DGRAM, HOST_ADDRESS, 0);
    address_t name = get_local_address(a);
    struct iovec pieces[] = {{"one", 3}, {"three", 5}, {text, 9}};
    struct mmsghdr out[2] = {{{.msg_iov = pieces, .msg_iovlen = 1}, 0}, {{.msg_iov = pieces, .msg_iovlen = 2}, 0}}, in[3];
    for (int i = 0; i < 3; i++) in[i] = (struct mmsghdr){{.msg_iov = pieces + 2, .msg_iovlen = 1}, 0};
    MUST(connect(a, TO(name)));
    SHOW(sendmmsg(a, out, 2, 0));
    usleep(5000);
    SHOW(recvmmsg(a, in, 3, MSG_WAITFORONE, NULL));
    printf("%d %d %d %s\n", out[1].msg_len, in[0].msg_len, in[1].msg_len, text);
}

CASE(sendfile_to_socket)
{
    connect_pair();
    int file = memfd_create("file", 0);
    off_t offset = 2;
    MUST(write(file, "abcdef", 6) + ftruncate(file, 30000));
    SHOW(sendfile(a, file, &offset, 3));
    SHOW(sendfile(a, file, NULL, 1 << 20));
    SHOW(offset + lseek(file, 0, SEEK_CUR));
    SHOW(recv(b, text, 29997, MSG_WAITALL));
    puts(text);
}

THREAD(write_large_buffer) { MUST(writev(pipe_fds[1], (struct iovec[]){{text, 300000}, {text, 400000}}, 2) - 700000), close(pipe_fds[1]); }

CASE(write_exceeds_pipe_capacity)
{
    long total = 0;
    MUST(pipe(pipe_fds)), start_thread(write_large_buffer);
    for (long n; (n = read(pipe_fds[0], text + 500000, 5000)) > 0;) total += n;
    SHOW(total);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pipe_fds)), start_thread(write_large_buffer);
    SHOW(recv(pipe_fds[0], text, sizeof text, MSG_WAITALL));
}

static void show_exit_status(pid_t child)
{
    int status;
    MUST(waitpid(child, &status, 0));
    printf("status %#x\n", status & ~0x80);
}

CASE(children_share_sockets)
{
    connect_pair();
    pid_t child = fork();
    if (child == 0) _exit(usleep(5000) + (write(a, "child", 5) == 5));
    close(a);
    SHOW(recv(b, text, 99, MSG_WAITALL));
    show_exit_status(child);
}

CASE(exec_keeps_sockets)
{
    connect_pair();
    MUST(fcntl(b, F_SETFD, FD_CLOEXEC));
    pid_t child = fork();
    if (child == 0) dup2(a, 0), dup2(a, 1), execve("/bin/sh", (char *[]){"sh", "-c", "read x; sleep 0.01; echo $x | tr a-z A-Z; cat", NULL}, NULL);
    MUST(close(a) + write(b, "loud\n", 5));
    SHOW_TIMED(12, recv(b, text, 99, 0));
    printf("%s", text), close(b), show_exit_status(child);
}

CASE(spawning)
{
    pid_t child;
    SHOW_TIMED(10, system("sleep 0.01; exit 3"));
    FILE *output = popen("echo one; sleep 0.01; echo two | cat", "r");
    while (fgets(text, 99, output)) printf("got %s", text);
    SHOW(pclose(output));
    SHOW(posix_spawn(&child, "/no/such/program", NULL, NULL, (char *[]){"x", NULL}, NULL));
    if ((child = vfork()) == 0) _exit(execlp("false", "false", NULL));
    show_exit_status(child);
    SHOW(wait(NULL));
}

static void record_signal(int signal) { a = signal; }

CASE(killed_children)
{
    pid_t child;
    signal(SIGCHLD, record_signal);
    for (int *signal = (int[]){SIGTERM, SIGKILL, 0}; *signal; signal++) {
        if ((child = fork()) == 0) pause();
        usleep(*signal == SIGTERM ? 2000 : 0), kill(child, *signal), show_exit_status(child);
    }
    if ((child = fork()) == 0) ualarm(5000, 0), pause();
    show_exit_status(child);
    SHOW(a);
    connect_pair();
    if ((child = fork()) == 0) usleep(2000), raise(SIGUSR1);
    SHOW(close(a) + read(b, text, 1));
    show_exit_status(child);
}

CASE(locks_between_processes)
{
    sem_t *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    snprintf(text, 99, "/proc/self/fd/%d", memfd_create("lock", 0));
    sem_init(shared, 1, 0);
    if (fork() == 0) flock(open(text, O_RDONLY), LOCK_EX), usleep(5000), sem_post(shared), usleep(5000), _exit(0);
    SHOW(sem_wait(shared));
    SHOW(flock(open(text, O_RDONLY), LOCK_EX));
}

CASE(named_pipes)
{
    char directory[] = "/tmp/rtid-XXXXXX";
    MUST(chdir(mkdtemp(directory)));
    SHOW(system("mkfifo p; (sleep 0.01; echo one >p) & cat p; wait; (sleep 0.01; cat p) & echo two >p; wait; rm p"));
    MUST(rmdir(directory));
}

CASE(control_messages)
{
    a = bind_socket(SOCK_DGRAM, HOST_ADDRESS, 0);
    address_t name = get_local_address(a);
    struct cmsghdr control[20];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    MUST(set_option(a, IPPROTO_IP, IP_PKTINFO, 1) + set_option(a, SOL_SOCKET, SO_TIMESTAMP, 1) + set_option(a, IPPROTO_IP, IP_RECVTTL, 1));
    long long sent = read_clock_us(CLOCK_REALTIME);
    MUST(sendto(a, "", 0, 0, TO(name)));
    MUST(recvmsg(a, &message, 0));
    for (struct cmsghdr *c = CMSG_FIRSTHDR(&message); c; c = CMSG_NXTHDR(&message, c)) {
        struct timeval *stamp = (void *)CMSG_DATA(c);
        printf("%d %d %zu\n", c->cmsg_level, c->cmsg_type, c->cmsg_len);
        if (c->cmsg_type == IP_PKTINFO) puts(inet_ntoa(((struct in_pktinfo *)CMSG_DATA(c))->ipi_addr));
        if (c->cmsg_type == SCM_TIMESTAMP) SHOW(stamp->tv_sec * 1000000 + stamp->tv_usec >= sent);
    }
}

CASE(daemon_outlives_parent)
{
    MUST(daemon(1, 1));
    usleep(5000);
    puts("still here");
}

CASE(localhost_lookup)
{
    struct addrinfo *found;
    SHOW(getaddrinfo("localhost", "7", &(struct addrinfo){.ai_family = AF_INET}, &found));
    puts(inet_ntoa(((address_t *)found->ai_addr)->sin_addr));
}

CASE(stored_options)
{
    connect_pair();
    struct tcp_info info;
    SHOW(set_option(a, IPPROTO_TCP, TCP_CORK, 1) + get_option(a, IPPROTO_TCP, TCP_CORK));
    SHOW(get_option(b, IPPROTO_IP, IP_MTU_DISCOVER));
    SHOW(set_option(a, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    SHOW(getsockopt(a, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) + info.tcpi_state);
    SHOW(isatty(a) + sockatmark(a));
}
