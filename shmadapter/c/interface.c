/* The host's network interfaces, as ioctl and netlink show them. They cannot be changed. */
#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>

#include <linux/rtnetlink.h>

#include "internal.h"

enum { INTERFACE_COUNT = 2, MTU = 1500 };

struct interface {
    int index, flags, type, prefix;
    const char *name;
    uint32_t address, mask, broadcast; /* in the network's byte order */
    unsigned char hardware[6];
};

/* The MAC address is locally administered, and ends in the host's IPv4 address. */
static struct interface get_interface(int index)
{
    uint32_t address = htonl(table->address), mask = htonl(IN_CLASSC_NET);
    if (index == 1)
        return (struct interface){1, IFF_UP | IFF_RUNNING | IFF_LOOPBACK, ARPHRD_LOOPBACK, 8, "lo", htonl(INADDR_LOOPBACK), htonl(IN_CLASSA_NET), 0, {0}};
    struct interface ethernet = {2, IFF_UP | IFF_RUNNING | IFF_BROADCAST | IFF_MULTICAST, ARPHRD_ETHER, 24, "eth0", address, mask, address | ~mask, {2}};
    memcpy(ethernet.hardware + 2, &address, sizeof address);
    return ethernet;
}

#define FOR_EACH_INTERFACE(i) for (struct interface i = get_interface(1); i.index; i = i.index < INTERFACE_COUNT ? get_interface(i.index + 1) : (struct interface){0})

static long set_address(struct ifreq *r, uint32_t address)
{
    write_address((struct endpoint){.address = ntohl(address)}, &r->ifr_addr, &(socklen_t){sizeof r->ifr_addr});
    return 0;
}

static long list_interfaces(struct ifconf *list)
{
    int count = list->ifc_req ? MIN(list->ifc_len / (int)sizeof(struct ifreq), INTERFACE_COUNT) : INTERFACE_COUNT;
    for (int i = 0; list->ifc_req && i < count; i++) {
        strcpy(list->ifc_req[i].ifr_name, get_interface(i + 1).name);
        set_address(&list->ifc_req[i], get_interface(i + 1).address);
    }
    list->ifc_len = count * sizeof(struct ifreq);
    return 0;
}

static long fill_ifreq(unsigned request, struct ifreq *r, struct interface i)
{
    switch (request) {
    case SIOCGIFNAME: return strcpy(r->ifr_name, i.name), 0;
    case SIOCGIFINDEX: return r->ifr_ifindex = i.index, 0;
    case SIOCGIFFLAGS: return r->ifr_flags = i.flags, 0;
    case SIOCGIFMTU: return r->ifr_mtu = MTU, 0;
    case SIOCGIFMETRIC: case SIOCGIFTXQLEN: return r->ifr_metric = 0;
    case SIOCGIFADDR: return set_address(r, i.address);
    case SIOCGIFNETMASK: return set_address(r, i.mask);
    case SIOCGIFBRDADDR: return set_address(r, i.broadcast);
    case SIOCGIFHWADDR: return r->ifr_hwaddr.sa_family = i.type, memcpy(r->ifr_hwaddr.sa_data, i.hardware, sizeof i.hardware), 0;
    default: return -EPERM;
    }
}

/* Returns PASS_THROUGH if the request is not about interfaces. */
long handle_interface_ioctl(unsigned request, void *argument)
{
    if (request < SIOCADDRT || request > SIOCPROTOPRIVATE || !argument) return PASS_THROUGH;
    if (request == SIOCGIFCONF) return list_interfaces(argument);
    struct ifreq *r = argument;
    FOR_EACH_INTERFACE(i)
        if (request == SIOCGIFNAME ? r->ifr_ifindex == i.index : strncmp(r->ifr_name, i.name, IFNAMSIZ) == 0) return fill_ifreq(request, r, i);
    return -ENODEV;
}

/* A routing socket is implemented as a NETLINK_USERSOCK socket, to which the library sends the replies. */
long open_routing_socket(int type) { return install_object(sys(socket, AF_NETLINK, type, NETLINK_USERSOCK), (struct object){.kind = KIND_ROUTING}); }

struct netlink_reply {
    struct nlmsghdr header;
    char body[256];
};

static void add_bytes(struct netlink_reply *a, const void *bytes, size_t count)
{
    memcpy((char *)a + a->header.nlmsg_len, bytes, count);
    a->header.nlmsg_len += NLMSG_ALIGN(count);
}

static void add_attribute(struct netlink_reply *a, int type, const void *bytes, size_t count)
{
    add_bytes(a, &(struct rtattr){RTA_LENGTH(count), type}, sizeof(struct rtattr));
    add_bytes(a, bytes, count);
}

static void describe_link(struct netlink_reply *a, struct interface i)
{
    a->header.nlmsg_type = RTM_NEWLINK;
    add_bytes(a, &(struct ifinfomsg){.ifi_type = i.type, .ifi_index = i.index, .ifi_flags = i.flags}, sizeof(struct ifinfomsg));
    add_attribute(a, IFLA_IFNAME, i.name, strlen(i.name) + 1);
    add_attribute(a, IFLA_MTU, &(int){MTU}, sizeof(int));
    add_attribute(a, IFLA_ADDRESS, i.hardware, sizeof i.hardware);
}

static void describe_address(struct netlink_reply *a, struct interface i)
{
    a->header.nlmsg_type = RTM_NEWADDR;
    add_bytes(a, &(struct ifaddrmsg){AF_INET, i.prefix, IFA_F_PERMANENT, i.broadcast ? RT_SCOPE_UNIVERSE : RT_SCOPE_HOST, i.index}, sizeof(struct ifaddrmsg));
    add_attribute(a, IFA_ADDRESS, &i.address, sizeof i.address);
    add_attribute(a, IFA_LOCAL, &i.address, sizeof i.address);
    if (i.broadcast) add_attribute(a, IFA_BROADCAST, &i.broadcast, sizeof i.broadcast);
    add_attribute(a, IFA_LABEL, i.name, strlen(i.name) + 1);
}

static uint32_t get_netlink_port(int fd)
{
    struct sockaddr_nl name = {.nl_family = AF_NETLINK};
    sys(bind, fd, &name, sizeof name); /* fails if already bound */
    sys(getsockname, fd, &name, &(socklen_t){sizeof name});
    return name.nl_pid;
}

static void send_netlink_reply(int fd, const struct netlink_reply *a)
{
    struct sockaddr_nl destination = {.nl_family = AF_NETLINK, .nl_pid = a->header.nlmsg_pid};
    sys(sendto, fd, a, a->header.nlmsg_len, MSG_DONTWAIT, &destination, sizeof destination);
}

/* Lists links and IPv4 addresses. Every other dump is empty, and every other request fails with EPERM. */
long send_routing_request(int fd, const struct msghdr *message)
{
    if (message->msg_iovlen == 0 || message->msg_iov->iov_len < sizeof(struct nlmsghdr)) return -EINVAL;
    const struct nlmsghdr *request = message->msg_iov->iov_base;
    bool is_dump = request->nlmsg_type % 4 == RTM_GETLINK % 4 && (request->nlmsg_flags & NLM_F_DUMP);
    bool is_ipv6 = message->msg_iov->iov_len > sizeof *request && *(const char *)NLMSG_DATA(request) == AF_INET6;
    struct netlink_reply last = {{sizeof *request, is_dump ? NLMSG_DONE : NLMSG_ERROR, is_dump ? NLM_F_MULTI : 0, request->nlmsg_seq, get_netlink_port(fd)}, {0}};
    FOR_EACH_INTERFACE(i) {
        struct netlink_reply reply = last;
        if (is_dump && request->nlmsg_type == RTM_GETLINK) describe_link(&reply, i);
        if (is_dump && request->nlmsg_type == RTM_GETADDR && !is_ipv6) describe_address(&reply, i);
        if (reply.header.nlmsg_len > sizeof *request) send_netlink_reply(fd, &reply);
    }
    add_bytes(&last, &(struct nlmsgerr){is_dump ? 0 : -EPERM, *request}, is_dump ? sizeof(int) : sizeof(struct nlmsgerr));
    send_netlink_reply(fd, &last);
    return notify_ipc_on_success(get_total_length(message));
}

/* Sets the sender's port to zero, because programs accept replies only from the kernel. */
long receive_routing_reply(int fd, struct msghdr *message, int flags)
{
    long result = transfer_io(current->call, fd, READING, flags);
    if (result >= 0 && message->msg_name && message->msg_namelen >= sizeof(struct sockaddr_nl)) ((struct sockaddr_nl *)message->msg_name)->nl_pid = 0;
    return result;
}
