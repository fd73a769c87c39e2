/* Follows the post's orders. Ten times a second it shows the post and the target where it is. */
#include "chase.h"

#define RESPONSE 0.5 /* seconds to follow an order */

int main(void)
{
    int udp = bind_socket(SOCK_DGRAM, VEHICLE);
    struct vector position = {0, 0}, velocity = {0, 0}, order = {0, 0};

    for (long step = 0; WaitingForEnterOnStep(-1) == RTID_STEP; step++) {
        while (receive_vector(udp, &order)) continue; /* only the latest order matters */
        velocity.x += (order.x - velocity.x) * STEP / RESPONSE;
        velocity.y += (order.y - velocity.y) * STEP / RESPONSE;
        position.x += velocity.x * STEP;
        position.y += velocity.y * STEP;
        if (step % 10 == 0) {
            send_vector(udp, POST, position);
            send_vector(udp, TARGET, position);
        }
        ExitOnStep();
    }
    printf("stopped at (%.1f, %.1f)\n", position.x, position.y);
    return 0;
}
