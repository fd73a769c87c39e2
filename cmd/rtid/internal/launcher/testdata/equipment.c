/* Equipment for the tests of gateways, and a device for their benchmark. The first argument selects the mode. */
#include <arpa/inet.h>
#include <poll.h>
#include <rtid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static unsigned char bytes[1 << 16];

static long check_result(long result)
{
    if (result < 0) perror("equipment"), exit(1);
    return result;
}

/* argv: udp or tcp, an address and a port. */
static int open_socket(char **argv, int (*attach)(int, const struct sockaddr *, socklen_t))
{
    int fd = check_result(socket(AF_INET, strcmp(argv[0], "tcp") ? SOCK_DGRAM : SOCK_STREAM, 0));
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_port = htons(atoi(argv[2])), .sin_addr = {inet_addr(argv[1])}};
    check_result(attach(fd, (struct sockaddr *)&name, sizeof name));
    return fd;
}

static unsigned char get_pattern_byte(long offset) { return offset * 7 + offset / 251; }

/* Sends total bytes and checks their echo. On TCP, half-closes after the last byte, and waits for the other side to close. */
static void check_echo(int fd, long total, int is_stream)
{
    long sent = 0, received = 0, wrong = 0;
    while (received < total) {
        struct pollfd wait = {.fd = fd, .events = sent < total ? POLLIN | POLLOUT : POLLIN};
        check_result(poll(&wait, 1, -1));
        if (wait.revents & POLLOUT) {
            long n = total - sent < 50000 ? total - sent : 50000;
            for (long i = 0; i < n; i++) bytes[i] = get_pattern_byte(sent + i);
            sent += check_result(send(fd, bytes, n, MSG_DONTWAIT));
            if (is_stream && sent == total) check_result(shutdown(fd, SHUT_WR));
        } else {
            long n = check_result(read(fd, bytes, sizeof bytes));
            if (n == 0) break;
            for (long i = 0; i < n; i++) wrong += bytes[i] != get_pattern_byte(received++);
        }
    }
    if (is_stream) received += check_result(read(fd, bytes, 1));
    printf("%ld bytes, %ld wrong at %s\n", received, wrong, getenv("SITE") ?: "home");
}

static void serve(int listener)
{
    check_result(listen(listener, 8));
    puts("listening");
    for (;;) {
        int fd = check_result(accept(listener, NULL, NULL));
        for (long n; (n = check_result(read(fd, bytes, sizeof bytes))) > 0;) check_result(write(fd, bytes, n));
        close(fd);
    }
}

static void send_ticks(int fd)
{
    for (; WaitingForEnterOnStep(-1) == RTID_STEP; ExitOnStep()) {
        uint64_t now = TickGet();
        while (recv(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0) {}
        check_result(write(fd, &now, sizeof now));
    }
}

/* Runs outside the simulation. Echoes the ticks that arrive on descriptor 3, up to the last, and prints their arrival times. */
static void run_device(uint64_t last)
{
    int accepted = accept(3, NULL, NULL), fd = accepted < 0 ? 3 : accepted;
    for (uint64_t sent = 0; sent < last;) {
        for (size_t n = 0; n < sizeof sent;) n += check_result(read(fd, (char *)&sent + n, sizeof sent - n) ?: -1);
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        if (sent < last) check_result(write(fd, &sent, sizeof sent));
        printf("%llu %lld\n", (unsigned long long)sent, now.tv_sec * 1000000000LL + now.tv_nsec);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3) return 2;
    if (strcmp(argv[1], "check-echo") == 0) check_echo(open_socket(argv + 2, connect), atol(argv[5]), strcmp(argv[2], "tcp") == 0);
    if (strcmp(argv[1], "serve") == 0) serve(open_socket(argv + 2, bind));
    if (strcmp(argv[1], "tick") == 0) send_ticks(open_socket(argv + 2, connect));
    if (strcmp(argv[1], "device") == 0) run_device(atol(argv[2]));
    return 0;
}
