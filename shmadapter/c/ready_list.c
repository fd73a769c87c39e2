/* An epoll set's ready list. As on Linux, an item is queued when its object has an event, and a wait scans only
 * the list. Every item with events to report is in the list. */
#include "internal.h"

static struct epoll *get_item_set(const struct epoll_item *item) { return &kernel_state->epolls[item->set]; }

/* The list is circular, so the tail precedes the first item. */
void enqueue_item(struct epoll_item *item)
{
    if (item->next) return;
    struct epoll *set = get_item_set(item);
    if (set->queued++ == 0) set->first = item->previous = get_item_id(item);
    struct epoll_item *first = get_item(set->first), *last = get_item(first->previous);
    item->next = get_item_id(first), item->previous = get_item_id(last);
    first->previous = last->next = get_item_id(item);
}

void dequeue_item(struct epoll_item *item)
{
    if (!item->next) return;
    struct epoll *set = get_item_set(item);
    if (set->first == get_item_id(item)) set->first = item->next;
    get_item(item->previous)->next = item->next;
    get_item(item->next)->previous = item->previous;
    item->next = 0;
    set->queued--;
}

/* Visits each queued item once. The body may dequeue its item. */
#define FOR_EACH_QUEUED_ITEM(item, set)                                                   \
    for (int remaining = set->queued, next_id = set->first; remaining > 0; remaining = 0) \
        for (struct epoll_item *item; remaining-- > 0 && (item = get_item(next_id), next_id = item->next);)

static bool is_waiting_for_budget(const struct epoll_item *item)
{
    return item->object.kind == KIND_SOCKET && (events_to_interest(item->events) & WRITING) && kernel_state->last_reply.send_budget <= 0;
}

/* These items can become ready without an event, so they stay in the ready list. */
static bool is_always_queued(const struct epoll_item *item) { return item->object.kind == KIND_EPOLL || is_waiting_for_budget(item); }

static uint32_t poll_item(const struct epoll_item *item) { return item->events ? poll_object(item->fd, item->object) & item->events : 0; }

void enqueue_if_ready(struct epoll_item *item)
{
    if (!is_always_queued(item) && !poll_item(item)) return;
    item->has_new_event = true;
    enqueue_item(item);
    get_item_set(item)->event_count++;
    notify_epolls((struct object){KIND_EPOLL, item->set});
}

/* Notifies the epoll sets that contain object of an event on it. */
void notify_epolls(struct object object)
{
    FOR_EACH_ITEM(item, object) enqueue_if_ready(item);
}

void notify_expired_timerfds(void)
{
    while (get_min_key(&kernel_state->expiries) <= get_sim_time()) {
        int timerfd = get_min_entry(&kernel_state->expiries);
        set_key(&kernel_state->expiries, timerfd, NEVER);
        notify_epolls((struct object){KIND_TIMERFD, timerfd});
    }
}

/* Updates which events of object are monitored, after a change to its items or its timer. */
void update_subscription(struct object object)
{
    uint32_t events = 0;
    FOR_EACH_ITEM(item, object) events |= item->events;
    if (object.kind == KIND_SOCKET) table->slots[object.index].polled = events_to_interest(events);
    if (object.kind != KIND_TIMERFD) return;
    notify_expired_timerfds();
    int64_t expiry = kernel_state->timerfds[object.index].expiry;
    set_key(&kernel_state->expiries, object.index, events && expiry > get_sim_time() ? expiry : NEVER);
}

/* Returns the events to report for item. If consume is set, an edge is consumed and a one-shot is disarmed. */
static uint32_t check_item(struct epoll_item *item, bool consume)
{
    uint32_t events = poll_item(item);
    bool is_edge = item->events & EPOLLET, is_due = !is_edge || item->has_new_event || (events & ~item->seen_events);
    item->seen_events &= events;
    if (consume) item->has_new_event = false, item->seen_events = events;
    if (consume && is_due && events && (item->events & EPOLLONESHOT)) item->events = 0;
    if ((!events || (consume && is_edge)) && !is_always_queued(item)) dequeue_item(item);
    return is_due ? events : 0;
}

bool has_epoll_events(int fd, struct epoll *set)
{
    notify_expired_timerfds();
    FOR_EACH_QUEUED_ITEM(item, set)
        if (is_simulated(item->object) && check_item(item, false)) return true;
    return set->real_kind && sys(poll, (&(struct pollfd){fd, POLLIN, 0}), 1, 0) > 0;
}

/* A reported item moves to the tail of the list, so that a small capacity starves no item. */
long collect_events(int fd, struct epoll *set, struct epoll_event *events, int capacity)
{
    long count = 0;
    notify_expired_timerfds();
    FOR_EACH_QUEUED_ITEM(item, set) {
        if (count == capacity) break;
        set->first = item->next;
        long real_count = is_simulated(item->object) ? 0 : sys(epoll_wait, fd, events + count, capacity - count, 0);
        uint32_t ready = is_simulated(item->object) ? check_item(item, true) : 0;
        if (ready) events[count++] = (struct epoll_event){ready, {.u64 = item->data}};
        count += MAX(real_count, 0);
    }
    return count;
}

void watch_epoll(const struct epoll *set)
{
    watch_ipc(set->real_kind == KIND_EXTERNAL);
    watch_deadline(get_min_key(&kernel_state->expiries));
    watch_event_count((struct object){KIND_EPOLL, set - kernel_state->epolls}, 0);
    FOR_EACH_QUEUED_ITEM(item, set) {
        if (is_waiting_for_budget(item)) watch_deadline(kernel_state->last_reply.budget_renewal_time);
        if (item->object.kind == KIND_EPOLL && item->events) watch_epoll(&kernel_state->epolls[item->object.index]);
    }
}
