/* epoll. Real descriptors are in the kernel's set. Each simulated descriptor has an item, which is linked from its
 * object and queued in the set's ready list (ready_list.c) until it is reported. */
#include "internal.h"

static struct epoll *get_epoll_set(int fd) { return get_object(fd).kind == KIND_EPOLL ? &kernel_state->epolls[get_object(fd).index] : NULL; }

static struct epoll_item *allocate_item(int set, int fd, struct object object)
{
    int id = kernel_state->free_item ?: ++kernel_state->item_count;
    if (id > EPOLL_ITEM_LIMIT) fail_run("its epoll sets have more than %d members", EPOLL_ITEM_LIMIT);
    struct epoll_item *item = get_item(id);
    kernel_state->free_item = item->next_sibling;
    *item = (struct epoll_item){.used = true, .set = set, .fd = fd, .object = object, .next_sibling = *get_item_list(object)};
    *get_item_list(object) = id;
    return item;
}

static void remove_item(struct epoll_item *item)
{
    int *link = get_item_list(item->object);
    while (*link != get_item_id(item)) link = &get_item(*link)->next_sibling;
    *link = item->next_sibling;
    dequeue_item(item);
    update_subscription(item->object);
    *item = (struct epoll_item){.next_sibling = kernel_state->free_item};
    kernel_state->free_item = get_item_id(item);
}

static struct epoll_item *find_item(int set, int fd)
{
    FOR_EACH_ITEM(item, get_object(fd))
        if (item->set == set && item->fd == fd) return item;
    return NULL;
}

void remove_epoll_items(struct object object)
{
    while (*get_item_list(object)) remove_item(get_item(*get_item_list(object)));
    if (object.kind != KIND_EPOLL) return;
    for (int id = 1; id <= kernel_state->item_count; id++)
        if (get_item(id)->used && get_item(id)->set == object.index) remove_item(get_item(id));
    kernel_state->epolls[object.index].real_kind = KIND_UNKNOWN;
}

static long create_set(void) { return allocate_object(raw_syscall(current->call), KIND_EPOLL, EPOLL_LIMIT); }
HANDLE(epoll_create, create_set);
HANDLE(epoll_create1, create_set);

static bool contains_set(int outer, int inner)
{
    FOR_EACH_ITEM(item, ((struct object){KIND_EPOLL, inner}))
        if (contains_set(outer, item->set)) return true;
    return outer == inner;
}

/* The kernel's set is one item in the round-robin order, and never leaves the ready list. */
static long modify_real_set(int index, enum kind kind)
{
    struct epoll *set = &kernel_state->epolls[index];
    long result = raw_syscall(current->call);
    if (result < 0) return result;
    if (!set->real_kind) enqueue_item(allocate_item(index, -1, (struct object){KIND_INTERNAL, index}));
    set->real_kind = MAX(set->real_kind, kind < KIND_EXTERNAL ? KIND_INTERNAL : KIND_EXTERNAL);
    return 0;
}

static void arm_item(struct epoll_item *item, const struct epoll_event *event)
{
    item->events = event->events | EPOLLERR | EPOLLHUP, item->data = event->data.u64;
    update_subscription(item->object);
    enqueue_if_ready(item);
}

static long modify_simulated_set(int set, int operation, int fd, const struct epoll_event *event)
{
    struct epoll_item *item = find_item(set, fd);
    if (operation == EPOLL_CTL_ADD ? item != NULL : !item) return item ? -EEXIST : -ENOENT;
    if (get_epoll_set(fd) && contains_set(get_object(fd).index, set)) return -ELOOP;
    if (operation == EPOLL_CTL_DEL)
        remove_item(item);
    else
        arm_item(item ?: allocate_item(set, fd, get_object(fd)), event);
    return 0;
}

SYSCALL(epoll_ctl, int set_fd, int operation, int fd, const struct epoll_event *event)
{
    struct object set = get_object(set_fd), object = get_object(fd);
    if (set.kind != KIND_EPOLL || operation < EPOLL_CTL_ADD || operation > EPOLL_CTL_MOD || get_epoll_set(set_fd) == get_epoll_set(fd)) return PASS_THROUGH;
    if (!event && operation != EPOLL_CTL_DEL) return -EFAULT;
    return notify_ipc_on_success(is_simulated(object) ? modify_simulated_set(set.index, operation, fd, event) : modify_real_set(set.index, object.kind));
}

static long await_events(int fd, struct epoll_event *events, int capacity, int64_t timeout, const signal_set *mask)
{
    count_idle_call();
    struct epoll *set = get_epoll_set(fd);
    if (!set || capacity <= 0 || !events) return sys(epoll_wait, fd, events, capacity, 0) ?: -EFAULT;
    pin_object(get_object(fd));
    set_wait_mask(mask);
    for (int64_t deadline = add_saturated(get_sim_time(), timeout);;) {
        long count = collect_events(fd, set, events, capacity);
        if (count > 0 || get_sim_time() >= deadline) return count;
        watch_epoll(set);
        if (wait_interruptible(deadline)) return -EINTR;
    }
}

SYSCALL(epoll_pwait, int fd, struct epoll_event *events, int capacity, int timeout_ms, const signal_set *mask)
{
    return await_events(fd, events, capacity, from_milliseconds(timeout_ms), mask);
}

SYSCALL(epoll_wait, int fd, struct epoll_event *events, int capacity, int timeout_ms) { return on_epoll_pwait(fd, events, capacity, timeout_ms, NULL); }

SYSCALL(epoll_pwait2, int fd, struct epoll_event *events, int capacity, const struct timespec *timeout, const signal_set *mask)
{
    return is_valid_timespec(timeout) ? await_events(fd, events, capacity, from_timespec(timeout), mask) : -EINVAL;
}
