/* Smooths the radar's plots into a track, and sends that to the post ten times a second. */
#include "chase.h"

#define GATE 100.0 /* metres: a plot this far off is another target */

/* An alpha-beta filter, on one axis. */
static void smooth_axis(double plot, double *position, double *velocity)
{
    double predicted = *position + *velocity * STEP, error = plot - predicted;
    if (error > GATE || error < -GATE) {
        *position = plot;
        return;
    }
    *position = predicted + 0.05 * error;
    *velocity += 0.001 * error / STEP;
}

int main(void)
{
    int udp = bind_socket(SOCK_DGRAM, TRACKER);
    int tcp = check_result(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in post = make_address(POST);
    check_result(connect(tcp, (struct sockaddr *)&post, sizeof post), "connect");

    struct track track = {{0, 0}, {0, 0}};
    struct vector plot;
    for (long step = 0; WaitingForEnterOnStep(-1) == RTID_STEP; step++) {
        while (receive_vector(udp, &plot)) {
            smooth_axis(plot.x, &track.position.x, &track.velocity.x);
            smooth_axis(plot.y, &track.position.y, &track.velocity.y);
        }
        if (step % 10 == 0) check_result(send(tcp, &track, sizeof track, 0), "send");
        ExitOnStep();
    }
    return 0;
}
