/* Answers each track with an order: the velocity that takes the vehicle to the target. */
#include "chase.h"

#define CLOSING_SPEED 12.0 /* on each axis */

static double clamp_closing_speed(double gap)
{
    return gap > CLOSING_SPEED ? CLOSING_SPEED : gap < -CLOSING_SPEED ? -CLOSING_SPEED : gap;
}

static struct vector compute_order(struct track target, struct vector vehicle)
{
    return (struct vector){target.velocity.x + clamp_closing_speed(target.position.x - vehicle.x),
                           target.velocity.y + clamp_closing_speed(target.position.y - vehicle.y)};
}

/* TCP is a stream, so a track may come in parts. Returns 1 once it is whole. */
static int receive_track(int tcp, struct track *track)
{
    static size_t filled;
    ssize_t count = recv(tcp, (char *)track + filled, sizeof *track - filled, MSG_DONTWAIT);
    if (count <= 0) return 0;
    filled = (filled + count) % sizeof *track;
    return filled == 0;
}

int main(void)
{
    int udp = bind_socket(SOCK_DGRAM, POST), listener = bind_socket(SOCK_STREAM, POST);
    check_result(listen(listener, 1), "listen");
    int tcp = check_result(accept(listener, NULL, NULL), "accept");
    printf("the tracker connected at %.2f s\n", TickGet() / 1000.0);

    struct vector vehicle = {0, 0};
    struct track target;
    while (WaitingForEnterOnStep(-1) == RTID_STEP) {
        while (receive_vector(udp, &vehicle)) continue; /* only the latest report matters */
        while (receive_track(tcp, &target)) send_vector(udp, VEHICLE, compute_order(target, vehicle));
        ExitOnStep();
    }
    return 0;
}
