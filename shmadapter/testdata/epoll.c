/* What an epoll set reports, and in which order, for comparing with Linux. */
#include "common.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum { PAIRS = 8, SETS = 2 };

static int local_fds[PAIRS], peer_fds[PAIRS], sets[SETS];
static char text[1 << 16];

static void connect_pair(int i)
{
    int listen_fd = bind_socket(SOCK_STREAM, "127.0.1.1", 0);
    address_t name = get_local_address(listen_fd);
    peer_fds[i] = socket(AF_INET, SOCK_STREAM, 0);
    MUST(set_option(peer_fds[i], IPPROTO_TCP, TCP_NODELAY, 1) + listen(listen_fd, 1));
    MUST(connect(peer_fds[i], TO(name)));
    local_fds[i] = MUST(accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK));
    close(listen_fd);
}

static void set_up(void)
{
    for (int i = 0; i < PAIRS; i++) connect_pair(i);
    for (int i = 0; i < SETS; i++) sets[i] = epoll_create1(0);
}

static int get_unread_bytes(int fd)
{
    int count;
    MUST(ioctl(fd, FIONREAD, &count));
    return count;
}

/* Returns once a byte has arrived. */
static void send_byte(int i)
{
    int before = get_unread_bytes(local_fds[i]);
    for (MUST(write(peer_fds[i], "x", 1)); get_unread_bytes(local_fds[i]) == before;) usleep(100);
}

static int control_epoll(int set, int operation, int fd, unsigned events) { return epoll_ctl(set, operation, fd, &(struct epoll_event){events, {.fd = fd}}); }
static void add_to_epoll(int set, int fd, unsigned events) { MUST(control_epoll(set, EPOLL_CTL_ADD, fd, events)); }

static void show_events(int set, int capacity, int timeout)
{
    struct epoll_event events[capacity];
    int count = MUST(epoll_wait(set, events, capacity, timeout));
    for (int i = 0; i < count; i++) printf("%#x on %d, ", events[i].events, events[i].data.fd);
    printf("%d from %d\n", count, set);
}

static unsigned pick_random_events(void) { return EPOLLIN | (rand() % 4 ? 0 : EPOLLOUT) | (rand() % 2 ? 0 : EPOLLET) | (rand() % 4 ? 0 : EPOLLONESHOT); }

static void run_random_operation(void)
{
    int which = rand() % SETS, set = sets[which], i = rand() % PAIRS;
    int choice = rand() % 100, operation = (int[]){EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_MOD, EPOLL_CTL_DEL}[rand() % 4];
    if (choice < 20) send_byte(i);
    else if (choice < 40) SHOW(read(local_fds[i], text, sizeof text));
    else if (choice < 65) SHOW(control_epoll(set, operation, local_fds[i], pick_random_events()));
    else if (choice < 70) SHOW(poll(&(struct pollfd){set, POLLIN, 0}, 1, 0));
    else if (choice < 98) show_events(set, 1 + rand() % 4, 0);
    else if (choice < 99) close(local_fds[i]), close(peer_fds[i]), connect_pair(i);
    else close(set), sets[which] = epoll_create1(0);
}

CASE(seeded_calls)
{
    set_up();
    for (int i = 0; i < 5000; i++) run_random_operation();
}

CASE(round_robin_with_one_event)
{
    set_up();
    int report_counts[64] = {0}, timer = timerfd_create(CLOCK_MONOTONIC, 0);
    MUST(timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = {0, 1}}, NULL));
    MUST(poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1));
    for (int i = 0; i < PAIRS; i++) add_to_epoll(sets[i % 2], local_fds[i], EPOLLIN), send_byte(i);
    add_to_epoll(sets[0], eventfd(1, 0), EPOLLIN), add_to_epoll(sets[0], sets[1], EPOLLIN), add_to_epoll(sets[0], timer, EPOLLIN);
    struct epoll_event event;
    for (int i = 0; i < 3 * (PAIRS / 2 + 3); i++) MUST(epoll_wait(sets[0], &event, 1, 0)), report_counts[event.data.fd]++;
    for (int fd = 0; fd < 64; fd++)
        if (report_counts[fd]) printf("%d: %d times\n", fd, report_counts[fd]);
}

CASE(edges_through_nested_sets)
{
    set_up();
    int top = epoll_create1(0);
    add_to_epoll(sets[0], local_fds[0], EPOLLIN), add_to_epoll(sets[0], local_fds[1], EPOLLIN), add_to_epoll(sets[1], sets[0], EPOLLIN), add_to_epoll(top, sets[1], EPOLLIN | EPOLLET);
    SHOW(control_epoll(sets[0], EPOLL_CTL_ADD, top, EPOLLIN));
    for (int i = 0; i < 2; i++) MUST(write(peer_fds[i], "x", 1)), show_events(top, 4, -1), show_events(top, 4, 0);
    MUST(control_epoll(top, EPOLL_CTL_MOD, sets[1], EPOLLIN | EPOLLONESHOT));
    show_events(top, 4, 0), send_byte(0), show_events(top, 4, 0);
    close(sets[0]), show_events(sets[1], 4, 0);
    show_events(epoll_create1(0), 4, 0);
}

CASE(duplicates_are_separate_items)
{
    set_up();
    int copy = dup(local_fds[0]);
    add_to_epoll(sets[0], local_fds[0], EPOLLIN), add_to_epoll(sets[0], copy, EPOLLIN | EPOLLET);
    send_byte(0), show_events(sets[0], 4, 0), show_events(dup(sets[0]), 4, 0);
    MUST(control_epoll(sets[0], EPOLL_CTL_DEL, local_fds[0], 0) + read(copy, text, 1) + write(peer_fds[0], "x", 1));
    show_events(sets[0], 4, -1);
}

CASE(child_shares_set)
{
    set_up();
    if (fork() == 0) usleep(5000), add_to_epoll(sets[0], local_fds[0], EPOLLIN | EPOLLET), add_to_epoll(sets[0], local_fds[1], EPOLLIN), send_byte(0), _exit(0);
    show_events(sets[0], 4, -1), wait(NULL), show_events(sets[0], 4, 0);
    if (fork() == 0) show_events(sets[0], 4, -1), _exit(0);
    usleep(5000), send_byte(1), wait(NULL);
}

THREAD(await_first_set) { show_events(sets[0], 4, -1); }

CASE(event_from_other_thread)
{
    set_up();
    add_to_epoll(sets[0], local_fds[0], EPOLLIN | EPOLLONESHOT);
    pthread_t waiter = start_thread(await_first_set);
    usleep(5000), shutdown(local_fds[0], SHUT_RD), pthread_join(waiter, NULL);
    waiter = start_thread(await_first_set);
    usleep(5000), control_epoll(sets[0], EPOLL_CTL_MOD, local_fds[0], EPOLLOUT), pthread_join(waiter, NULL);
}

CASE(hangup_without_interest)
{
    set_up();
    add_to_epoll(sets[0], local_fds[0], 0);
    MUST(setsockopt(peer_fds[0], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    close(peer_fds[0]);
    struct epoll_event event;
    SHOW(epoll_wait(sets[0], &event, 1, -1) + !!(event.events & EPOLLERR));
}

static void set_timer(int fd, struct timespec *deadline) { MUST(timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = *deadline}, NULL)); }

CASE(timers_in_expiry_order)
{
    int timers[4], set = epoll_create1(0), other = epoll_create1(0);
    for (int i = 0; i < 4; i++) add_to_epoll(set, timers[i] = timerfd_create(CLOCK_MONOTONIC, 0), EPOLLIN | EPOLLET);
    for (int i = 3; i > 0; i--) {
        set_timer(timers[i], DEADLINE_IN(CLOCK_MONOTONIC, 2));
        MUST(poll(&(struct pollfd){timers[i], POLLIN, 0}, 1, -1));
    }
    set_timer(timers[2], DEADLINE_IN(CLOCK_MONOTONIC, 600000));
    show_events(set, 4, 0);
    add_to_epoll(other, timers[1], EPOLLIN), show_events(other, 4, 0), show_events(set, 4, 0);
    set_timer(timers[0], &(struct timespec){0, 1}), show_events(set, 4, -1);
    set_timer(timers[2], DEADLINE_IN(CLOCK_MONOTONIC, 5));
    SHOW_TIMED(5, epoll_wait(set, &(struct epoll_event){0}, 1, -1));
}

/* Under the adapter, each flood exhausts the send budget, which is then refilled without an event on any socket. */
CASE(writable_after_flood)
{
    int fd = bind_socket(SOCK_DGRAM | SOCK_NONBLOCK, "127.0.1.1", 0), idle = bind_socket(SOCK_DGRAM, "127.0.1.1", 0);
    int edge = epoll_create1(0), level = epoll_create1(0), outer = epoll_create1(0);
    address_t name = get_local_address(idle);
    add_to_epoll(edge, fd, EPOLLOUT | EPOLLET), add_to_epoll(level, idle, EPOLLOUT), add_to_epoll(outer, level, EPOLLIN);
    show_events(edge, 4, 0);
    for (int *set = (int[]){edge, level, outer, 0}; *set; set++) {
        for (int i = 0; i < 500; i++)
            if (sendto(fd, text, 60000, 0, TO(name)) < 0) MUST(epoll_wait(*set, &(struct epoll_event){0}, 1, -1));
        puts("sent");
    }
}
