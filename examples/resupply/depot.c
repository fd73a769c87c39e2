/* Replaces each resource that a site spends, while its stock lasts. A message is one byte: the site. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>

#include <rtid.h>

#define STOCK 100

static int requests;

static void serve_requests(int udp)
{
    unsigned char site;
    struct sockaddr_in from;
    socklen_t size = sizeof from;

    while (recvfrom(udp, &site, 1, MSG_DONTWAIT, (struct sockaddr *)&from, &size) == 1) {
        if (++requests > STOCK) continue;
        if (sendto(udp, &site, 1, 0, (struct sockaddr *)&from, size) < 0) perror("sendto");
        if (requests % 20 == 0) printf("%" PRIu64 " ms: supplied site %d, %d left\n", TickGet(), site, STOCK - requests);
    }
}

int main(void)
{
    struct sockaddr_in self = {.sin_family = AF_INET, .sin_port = htons(5000), .sin_addr.s_addr = inet_addr("127.0.1.1")};
    int udp = socket(AF_INET, SOCK_DGRAM, 0);

    if (bind(udp, (struct sockaddr *)&self, sizeof self) < 0) {
        perror("bind");
        return 1;
    }
    while (WaitingForEnterOnStep(-1) == RTID_STEP) {
        serve_requests(udp);
        ExitOnStep();
    }
    printf("%d requests\n", requests);
    return 0;
}
