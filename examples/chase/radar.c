/* Turns each echo from the target into a noisy plot for the tracker. */
#include "chase.h"

static double sample_noise(void) { return 10.0 * rand() / RAND_MAX - 5; }

int main(void)
{
    int udp = bind_socket(SOCK_DGRAM, RADAR);
    struct vector echo;

    while (WaitingForEnterOnStep(-1) == RTID_STEP) {
        while (receive_vector(udp, &echo)) {
            echo.x += sample_noise();
            echo.y += sample_noise();
            send_vector(udp, TRACKER, echo);
        }
        ExitOnStep();
    }
    return 0;
}
