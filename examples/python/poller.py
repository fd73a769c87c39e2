"""A federate that asks a piece of equipment a question in each step, and prints the answers."""

import os
import queue

import grpc
from basemsg_pb2 import BaseMsg, BaseMsgEvent, BaseMsgRequest, Membership

SECOND = 1_000_000_000
STEP, UNTIL = SECOND, 3 * SECOND
SELF, DEVICE = "127.0.9.1:9", "127.0.1.1:5000"


def main() -> None:
    requests: queue.Queue[BaseMsgRequest | None] = queue.Queue()
    join = Membership(
        federation=os.environ["RTID_FEDERATION"],
        name=os.environ["RTID_FEDERATE"],
        subscribe=["BaseMsg._Outer"],
        lookahead=SECOND // 100,
    )
    requests.put(BaseMsgRequest(join=join))

    def step(now: int) -> None:
        if now >= UNTIL:
            requests.put(None)  # the end of the requests resigns
            return
        question = BaseMsg(send_sock_addr=SELF, recv_sock_addr=DEVICE, msg_content=b"ping %d" % (now // SECOND))
        requests.put(BaseMsgRequest(send=question))
        requests.put(BaseMsgRequest(advance=now + STEP))

    with grpc.insecure_channel(os.environ["RTID_RTI"]) as channel:
        federate = channel.stream_stream(
            "/rtid.v1.BaseMsgs/Federate", BaseMsgRequest.SerializeToString, BaseMsgEvent.FromString
        )
        event: BaseMsgEvent
        for event in federate(iter(requests.get, None)):
            match event.WhichOneof("event"):
                case "joined":
                    step(event.joined)
                case "granted":
                    step(event.granted)
                case "message" if event.message.recv_sock_addr == SELF:
                    print(f"{event.message.event_time / SECOND} s: {event.message.msg_content.decode()}")


if __name__ == "__main__":
    main()
