/* Each case must print the same on Linux as under the adapter. */
#include "common.h"

#define HOST_ADDRESS "127.0.1.1"

static char text[1 << 17];
static volatile size_t read_size = 100; /* not a constant, so that the fortified calls are used */

/* Lets messages and their replies arrive. */
static void wait_for_delivery(void) { usleep(20000); }

static int poll_events(int fd)
{
    struct pollfd p = {fd, POLLIN | POLLOUT | POLLRDHUP, 0};
    MUST(poll(&p, 1, 0));
    return p.revents;
}

static int await_events(int fd, short requested)
{
    struct pollfd p[1] = {{fd, requested, 0}};
    MUST(poll(p, read_size / 100, 5000));
    return p[0].revents;
}

static int get_unread_bytes(int fd)
{
    int count;
    return ioctl(fd, FIONREAD, &count) ? -1 : count;
}

static int get_socket_error(int fd) { return get_option(fd, SOL_SOCKET, SO_ERROR); }

static int create_listener(void)
{
    int fd = bind_socket(SOCK_STREAM, HOST_ADDRESS, 0);
    MUST(listen(fd, 4));
    return fd;
}

static int connect_to(int fd, int other)
{
    address_t name = get_local_address(other);
    return connect(fd, TO(name));
}

static int a, b;

static void create_tcp_pair(void)
{
    int listen_fd = create_listener();
    a = bind_socket(SOCK_STREAM, HOST_ADDRESS, 0);
    MUST(connect_to(a, listen_fd));
    b = MUST(accept(listen_fd, NULL, NULL));
    close(listen_fd);
}

static void create_udp_pair(void)
{
    a = bind_socket(SOCK_DGRAM, HOST_ADDRESS, 0), b = bind_socket(SOCK_DGRAM, HOST_ADDRESS, 0);
    MUST(connect_to(a, b));
}

CASE(descriptors)
{
    SHOW(a = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    SHOW(b = socket(AF_INET, SOCK_STREAM, IPPROTO_TCP));
    SHOW(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP));
    SHOW(fcntl(a, F_GETFL) & O_NONBLOCK);
    SHOW(fcntl(a, F_GETFD));
    SHOW(fcntl(b, F_GETFD));
    SHOW(isatty(a));
    SHOW(recv(a, text, 1, 0));
    SHOW(ioctl(b, FIONBIO, &(int){1}));
    SHOW(fcntl(b, F_GETFL) & O_NONBLOCK);
    SHOW(close(a));
    SHOW(close(a));
    SHOW(recv(a, text, 1, 0));
    SHOW(poll_events(a));
    SHOW(open("/dev/null", O_RDONLY));
    SHOW(read(a, text, read_size));
    closefrom(3);
    SHOW(listen(b, 1));
    SHOW(socket(AF_INET, SOCK_DGRAM, 0));
}

CASE(binding)
{
    for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
        a = socket(AF_INET, type, 0), b = socket(AF_INET, type, 0);
        address_t name = get_local_address(a), peer;
        SHOW(name.sin_port + name.sin_addr.s_addr);
        name = make_address(HOST_ADDRESS, 0);
        SHOW(bind(a, (struct sockaddr *)&name, 4));
        SHOW(bind(a, TO(name)));
        SHOW(bind(a, TO(name)));
        SHOW(getpeername(a, INTO(peer)));
        name = get_local_address(a);
        SHOW(bind(b, TO(name)));
        SHOW(set_option(b, SOL_SOCKET, SO_REUSEADDR, 1));
        SHOW(bind(b, TO(name)));
        SHOW(set_option(a, SOL_SOCKET, SO_REUSEADDR, 1));
        SHOW(bind(b, TO(name)));
        SHOW(listen(a, 1));
        SHOW(listen(b, 1));
        close(a), close(b);
        SHOW(bind(socket(AF_INET, type, 0), TO(name)));
    }
}

CASE(options)
{
    a = socket(AF_INET, SOCK_STREAM, 0), b = socket(AF_INET, SOCK_DGRAM, 0);
    SHOW(get_option(a, SOL_SOCKET, SO_TYPE) + 10 * get_option(b, SOL_SOCKET, SO_TYPE));
    SHOW(get_option(a, SOL_SOCKET, SO_PROTOCOL) + 100 * get_option(b, SOL_SOCKET, SO_DOMAIN));
    SHOW(get_option(create_listener(), SOL_SOCKET, SO_ACCEPTCONN));
    SHOW(set_option(a, IPPROTO_TCP, TCP_NODELAY, 7));
    SHOW(get_option(a, IPPROTO_TCP, TCP_NODELAY));
    SHOW(set_option(b, IPPROTO_TCP, TCP_NODELAY, 1));
    SHOW(get_option(b, IPPROTO_TCP, TCP_NODELAY));
    SHOW(set_option(a, IPPROTO_TCP, TCP_KEEPCNT, 0));
    SHOW(set_option(b, SOL_SOCKET, SO_RCVBUF, 20000));
    SHOW(get_option(b, SOL_SOCKET, SO_RCVBUF));
    SHOW(setsockopt(b, SOL_SOCKET, SO_BROADCAST, "", 1));
    SHOW(setsockopt(b, IPPROTO_IP, IP_MULTICAST_TTL, "\5", 1));
    SHOW(get_option(b, IPPROTO_IP, IP_MULTICAST_TTL));
    SHOW(set_option(b, IPPROTO_IP, IP_TTL, 300));
    struct timeval limit = {0, 1000000};
    SHOW(setsockopt(b, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    limit = (struct timeval){2, 500000};
    SHOW(setsockopt(b, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    limit = (struct timeval){0};
    SHOW(getsockopt(b, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit}));
    SHOW(limit.tv_sec * 1000000 + limit.tv_usec);
}

CASE(datagrams)
{
    create_udp_pair();
    address_t from, port_zero = make_address(HOST_ADDRESS, 0);
    SHOW(poll_events(b));
    SHOW(send(b, "x", 1, 0));
    SHOW(sendto(b, "x", 1, 0, TO(port_zero)));
    SHOW(send(a, text, 65508, 0));
    SHOW(send(a, "first", 5, 0) + send(a, "", 0, 0) + write(a, "third", 5) + send(a, text, 65507, 0));
    wait_for_delivery();
    SHOW(await_events(b, POLLIN));
    SHOW(get_unread_bytes(b));
    SHOW(recv(b, text, 2, MSG_PEEK | MSG_TRUNC));
    SHOW(recvfrom(b, text, read_size, MSG_WAITALL, INTO(from)));
    SHOW(from.sin_port == get_local_address(a).sin_port);
    printf("%s from %s\n", text, inet_ntoa(from.sin_addr));
    SHOW(poll_events(b));
    SHOW(recv(b, text, read_size, 0));
    struct msghdr message = {.msg_iov = (struct iovec[]){{text, 1}, {NULL, 0}, {text + 2, 2}}, .msg_iovlen = 3};
    SHOW(recvmsg(b, &message, 0));
    printf("%s %d\n", text, message.msg_flags);
    SHOW(read(b, text, 0));
    SHOW(read(b, text, sizeof text));
    SHOW(recv(b, text, read_size, MSG_DONTWAIT));
    SHOW(listen(b, 1));
    SHOW(accept(b, NULL, NULL));
    SHOW(shutdown(b, SHUT_RD));
    SHOW(recv(b, text, read_size, 0));
    SHOW(shutdown(a, SHUT_WR));
    SHOW(send(a, "x", 1, 0));
}

CASE(unreachable_port)
{
    create_udp_pair();
    MUST(connect_to(b, b)); /* b keeps the port, but no longer receives from a */
    for (int variant = 0; variant < 3; variant++) {
        SHOW(send(a, "x", 1, 0));
        SHOW(await_events(a, POLLIN));
        SHOW(variant == 0 ? recv(a, text, 1, 0) : variant == 1 ? send(a, "x", 1, 0) : get_socket_error(a));
        SHOW(poll_events(a));
    }
    SHOW(connect(a, &(struct sockaddr){AF_UNSPEC, {0}}, sizeof(struct sockaddr)));
    SHOW(get_local_address(a).sin_port);
    address_t name = get_local_address(b);
    SHOW(sendto(a, "x", 1, 0, TO(name)));
    wait_for_delivery();
    SHOW(poll_events(a));
}

CASE(unconnected_stream)
{
    a = socket(AF_INET, SOCK_STREAM, 0), b = create_listener();
    for (int fd = a; fd <= b; fd++) {
        SHOW(poll_events(fd));
        SHOW(get_unread_bytes(fd));
        SHOW(recv(fd, text, 1, 0));
        SHOW(send(fd, "x", 1, MSG_NOSIGNAL));
        SHOW(fcntl(fd, F_SETFL, O_NONBLOCK));
        SHOW(accept(fd, NULL, NULL));
        SHOW(shutdown(fd, 7));
    }
    SHOW(connect_to(b, b));
    SHOW(shutdown(a, SHUT_RDWR));
    SHOW(shutdown(b, SHUT_RDWR));
    SHOW(accept(b, NULL, NULL));
}

CASE(connecting)
{
    int listen_fd = create_listener();
    address_t peer;
    a = bind_socket(SOCK_STREAM | SOCK_NONBLOCK, HOST_ADDRESS, 0);
    SHOW(connect_to(a, listen_fd));
    SHOW(await_events(a, POLLOUT));
    SHOW(get_socket_error(a));
    SHOW(connect_to(a, listen_fd));
    SHOW(connect_to(a, listen_fd));
    SHOW(listen(a, 1));
    SHOW(send(a, "early", 5, 0));
    SHOW(await_events(listen_fd, POLLIN));
    SHOW(b = accept4(listen_fd, INTO(peer), SOCK_NONBLOCK));
    SHOW(peer.sin_port == get_local_address(a).sin_port && get_local_address(b).sin_port == get_local_address(listen_fd).sin_port);
    SHOW(getpeername(a, INTO(peer)) == 0 && peer.sin_port == get_local_address(listen_fd).sin_port);
    SHOW(await_events(b, POLLIN));
    SHOW(recv(b, text, read_size, 0));
    SHOW(recv(b, text, read_size, 0));
    SHOW(poll_events(listen_fd));
}

CASE(connection_refused)
{
    int non_listener = bind_socket(SOCK_STREAM, HOST_ADDRESS, 0);
    a = socket(AF_INET, SOCK_STREAM, 0), b = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    SHOW(connect_to(a, non_listener));
    SHOW(connect_to(a, non_listener));
    SHOW(poll_events(a));
    SHOW(connect_to(b, non_listener));
    SHOW(await_events(b, POLLOUT));
    SHOW(poll_events(b));
    SHOW(get_socket_error(b));
    SHOW(get_socket_error(b));
    SHOW(recv(b, text, 1, 0));
    SHOW(connect_to(b, non_listener));
    MUST(listen(non_listener, 1));
    SHOW(connect_to(a, non_listener));
    SHOW(await_events(non_listener, POLLIN));
    close(non_listener);
    SHOW(recv(a, text, 1, 0));
}

CASE(partial_reads)
{
    create_tcp_pair();
    SHOW(writev(a, (struct iovec[]){{"hello", 5}, {", ", 2}, {"world", 5}}, 3));
    SHOW(send(a, "", 0, 0));
    SHOW(recv(b, text, 12, MSG_PEEK | MSG_WAITALL));
    SHOW(get_unread_bytes(b));
    SHOW(recv(b, text, 0, 0));
    socklen_t length = sizeof(address_t);
    SHOW(recvfrom(b, text, 3, 0, &(struct sockaddr){0}, &length));
    SHOW(length);
    SHOW(readv(b, (struct iovec[]){{text, 2}, {text + 5, 2}}, 2));
    puts(text);
    SHOW(recv(b, text, read_size, MSG_WAITALL | MSG_DONTWAIT));
    SHOW(send(a, "tail", 4, 0));
    SHOW(shutdown(a, SHUT_WR));
    SHOW(recv(b, text, read_size, MSG_WAITALL));
    SHOW(read(b, text, read_size));
    SHOW(poll_events(a));
    SHOW(poll_events(b));
    SHOW(send(a, "x", 1, MSG_NOSIGNAL));
    SHOW(write(b, "back", 4));
    SHOW(close(b));
    SHOW(recv(a, text, read_size, MSG_WAITALL));
    SHOW(poll_events(a));
    SHOW(shutdown(a, SHUT_RD));
}

static void handle_sigpipe(int signal) { (void)!write(1, "SIGPIPE\n", signal == SIGPIPE ? 8 : 0); }

CASE(write_to_closed_peer)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGPIPE, handle_sigpipe);
    create_tcp_pair();
    close(b);
    SHOW(await_events(a, POLLIN));
    SHOW(send(a, "x", 1, 0));
    SHOW(await_events(a, 0));
    SHOW(recv(a, text, 1, 0));
    SHOW(send(a, "x", 1, MSG_NOSIGNAL));
    SHOW(write(a, "x", 1));
    SHOW(poll_events(a));
}

CASE(resets)
{
    for (int lingering = 0; lingering < 2; lingering++) {
        create_tcp_pair();
        MUST(send(b, "last", 4, 0));
        if (lingering) MUST(setsockopt(b, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
        else MUST(send(a, "unread", 6, 0) + await_events(b, POLLIN));
        close(b);
        SHOW(await_events(a, 0));
        SHOW(poll_events(a));
        SHOW(recv(a, text, read_size, 0));
        SHOW(lingering ? send(a, "x", 1, 0) : recv(a, text, read_size, 0));
        SHOW(recv(a, text, read_size, 0));
        address_t peer;
        SHOW(getpeername(a, INTO(peer)));
    }
}

CASE(full_window)
{
    create_tcp_pair();
    long sent = 0, received = 0, n;
    while ((n = send(a, text, sizeof text, MSG_DONTWAIT)) > 0 && sent < 1 << 28) sent += n;
    SHOW(n);
    while (received < sent) received += MUST(recv(b, text, sizeof text, 0));
    SHOW(received - sent);
    SHOW(await_events(a, POLLOUT));
}

CASE(timeouts)
{
    create_tcp_pair();
    int listen_fd = create_listener();
    struct timeval limit = {0, 30000};
    MUST(setsockopt(a, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) + setsockopt(listen_fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    long long start = NOW;
    SHOW(recv(a, text, 1, 0));
    SHOW(accept(listen_fd, NULL, NULL));
    MUST(send(b, "x", 1, 0) + await_events(a, POLLIN));
    SHOW(recv(a, text, 2, MSG_WAITALL));
    SHOW(NOW - start >= 60000);
    SHOW(nanosleep(&(struct timespec){0, 1000000000}, NULL));
    SHOW(clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){-1, 0}, NULL));
    SHOW(clock_gettime(1234, &(struct timespec){0}));
}

CASE(selecting)
{
    create_udp_pair();
    int pipe_fds[2];
    MUST(pipe(pipe_fds));
    for (int round = 0; round < 4; round++) {
        if (round == 1) MUST(send(a, "x", 1, 0));
        if (round == 2) MUST(write(pipe_fds[1], "x", 1));
        if (round == 3) close(pipe_fds[0]);
        fd_set reads, others;
        FD_ZERO(&reads);
        FD_SET(b, &reads);
        FD_SET(pipe_fds[0], &reads);
        others = reads;
        struct timeval limit = {round > 0 ? 5 : 0, 10000};
        if (SHOW(select(FD_SETSIZE, &reads, NULL, &others, &limit)) < 0) break;
        printf("%d %d %d %d\n", FD_ISSET(b, &reads), FD_ISSET(pipe_fds[0], &reads), FD_ISSET(b, &others), timerisset(&limit));
    }
    struct pollfd all[] = {{-1, POLLIN, 9}, {a, POLLOUT, 0}, {b, POLLIN, 0}};
    SHOW(ppoll(all, read_size / 33, NULL, NULL));
    printf("%d %d %d\n", all[0].revents, all[1].revents, all[2].revents);
}

/* The broadcasting and multicasting cases need a network namespace. */
static int bind_shared_port(int port)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    address_t name = make_address("0.0.0.0", port);
    MUST(set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) + bind(fd, TO(name)));
    return fd;
}

static void send_and_receive(int sender, address_t to)
{
    SHOW(sendto(sender, "all", 3, 0, TO(to)));
    wait_for_delivery();
    SHOW(recv(a, text, read_size, 0));
    SHOW(recv(b, text, read_size, 0));
}

CASE(broadcasting)
{
    a = bind_shared_port(5000), b = bind_shared_port(5000);
    int sender = bind_socket(SOCK_DGRAM, HOST_ADDRESS, 0);
    address_t all = make_address("127.255.255.255", 5000), nonlocal = make_address("192.0.2.1", 1);
    send_and_receive(sender, all);
    SHOW(connect(sender, TO(all)));
    SHOW(set_option(sender, SOL_SOCKET, SO_BROADCAST, 1));
    send_and_receive(sender, all);
    send_and_receive(sender, make_address("255.255.255.255", 5000));
    send_and_receive(sender, make_address(HOST_ADDRESS, 5000));
    send_and_receive(sender, make_address("127.0.0.1", 5000));
    SHOW(bind(socket(AF_INET, SOCK_DGRAM, 0), TO(nonlocal)));
}

CASE(multicasting)
{
    a = bind_shared_port(5000), b = bind_shared_port(5000);
    int sender = bind_socket(SOCK_DGRAM, HOST_ADDRESS, 0);
    address_t group = make_address("239.1.2.3", 5000);
    send_and_receive(sender, group);
    SHOW(set_membership(a, IP_ADD_MEMBERSHIP, HOST_ADDRESS));
    SHOW(set_membership(a, IP_ADD_MEMBERSHIP, "239.1.2.3"));
    SHOW(set_membership(a, IP_ADD_MEMBERSHIP, "239.1.2.3"));
    send_and_receive(sender, group);
    SHOW(set_option(b, IPPROTO_IP, IP_MULTICAST_ALL, 0));
    send_and_receive(sender, group);
    SHOW(set_membership(b, IP_DROP_MEMBERSHIP, "239.1.2.3"));
    SHOW(set_membership(a, IP_DROP_MEMBERSHIP, "239.1.2.3"));
    send_and_receive(sender, group);
}
