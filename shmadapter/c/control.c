/* Control messages: the ancillary data of sendmsg and recvmsg. */
#include <string.h>

#include "internal.h"

enum { ETHERNET_INDEX = 2, DEFAULT_TTL = 64 };

/* Rejects SCM_RIGHTS for a simulated object, because the receiver would get only the placeholder descriptor. */
static void check_descriptors(const struct cmsghdr *c)
{
    for (const int *fd = (int *)CMSG_DATA(c); (char *)(fd + 1) <= (char *)c + c->cmsg_len; fd++)
        if (is_simulated(get_object(*fd))) fail_unsupported("passing a socket, timerfd or epoll set over a Unix socket");
}

/* A simulated host has one address and one route, so these control messages have no effect. */
static bool is_ignorable(const struct cmsghdr *c)
{
    return c->cmsg_level == IPPROTO_IP && (c->cmsg_type == IP_PKTINFO || c->cmsg_type == IP_TOS || c->cmsg_type == IP_TTL);
}

void check_control_messages(struct msghdr *message, bool simulated)
{
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c && c->cmsg_len <= message->msg_controllen; c = CMSG_NXTHDR(message, c)) {
        if (simulated && !is_ignorable(c)) fail_run("control message %d of level %d is not simulated", c->cmsg_type, c->cmsg_level);
        if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_RIGHTS) check_descriptors(c);
    }
}

/* Appends a control message, if the socket option is enabled. */
static void put_cmsg(const struct slot *s, struct msghdr *message, size_t capacity, const struct cmsghdr *header, int option, const void *bytes)
{
    if (!*find_stored_option(s, header->cmsg_level, option)) return;
    size_t offset = message->msg_controllen;
    if (capacity - offset < header->cmsg_len) {
        message->msg_flags |= MSG_CTRUNC;
        return;
    }
    memcpy((char *)message->msg_control + offset, header, sizeof *header);
    memcpy((char *)message->msg_control + offset + sizeof *header, bytes, header->cmsg_len - sizeof *header);
    message->msg_controllen = MIN(offset + CMSG_ALIGN(header->cmsg_len), capacity);
}

#define PUT_CMSG(level, option, type, value) \
    put_cmsg(s, message, capacity, &(struct cmsghdr){CMSG_LEN(sizeof value), level, type}, option, (__typeof__(value)[]){value})

void write_control_messages(const struct slot *s, const struct datagram *header, struct msghdr *message)
{
    size_t capacity = message->msg_controllen;
    message->msg_controllen = 0;
    if (!message->msg_control) return;
    int64_t arrival_time = add_saturated(table->epoch, MIN(header->arrival_time, get_sim_time()));
    struct in_pktinfo route = {ETHERNET_INDEX, {htonl(table->address)}, {htonl(header->to.address)}};
    PUT_CMSG(SOL_SOCKET, SO_TIMESTAMP, SCM_TIMESTAMP, to_timeval(arrival_time));
    PUT_CMSG(SOL_SOCKET, SO_TIMESTAMPNS, SCM_TIMESTAMPNS, to_timespec(arrival_time));
    PUT_CMSG(IPPROTO_IP, IP_PKTINFO, IP_PKTINFO, route);
    PUT_CMSG(IPPROTO_IP, IP_RECVTTL, IP_TTL, DEFAULT_TTL);
    PUT_CMSG(IPPROTO_IP, IP_RECVTOS, IP_TOS, (uint8_t){0});
}
