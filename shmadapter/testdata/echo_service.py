"""Sockets, threads and asyncio. Usage: echo_service.py serve|client|both HOST SECONDS_PER_UNIT"""

import asyncio
import queue
import socket
import subprocess
import sys
import threading
import time

ROLE, HOST, UNIT = sys.argv[1], sys.argv[2], float(sys.argv[3])


def echo_datagrams(udp_socket: socket.socket) -> None:
    while True:
        data, sender = udp_socket.recvfrom(100)
        udp_socket.sendto(data.upper(), sender)


async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    units = int(await reader.readline())
    await asyncio.to_thread(time.sleep, units * UNIT)
    writer.write(f"slept {units}".encode())
    writer.close()


async def start_servers(port: int) -> int:
    server = await asyncio.start_server(handle_connection, HOST, port)
    udp_socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp_socket.bind(server.sockets[0].getsockname())
    threading.Thread(target=echo_datagrams, args=(udp_socket,), daemon=True).start()
    return int(udp_socket.getsockname()[1])


async def request_sleep(port: int, units: int) -> str:
    reader, writer = await asyncio.open_connection(HOST, port)
    writer.write(f"{units}\n".encode())
    return (await reader.read()).decode()


def exchange_datagrams(port: int) -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp_socket:
        udp_socket.sendto(b"hello", (HOST, port))
        print(udp_socket.recv(100).decode())
        udp_socket.settimeout(UNIT)
        try:
            udp_socket.recv(100)
        except TimeoutError:
            print("no more")


async def run_client(port: int) -> None:
    print(*await asyncio.gather(request_sleep(port, 2), request_sleep(port, 1)))
    await asyncio.to_thread(exchange_datagrams, port)
    results: queue.Queue[str] = queue.Queue()
    threading.Timer(UNIT, results.put, ["timer"]).start()
    print(results.get())
    print(subprocess.run(["sh", "-c", f"sleep {UNIT}; echo child"], capture_output=True, text=True).stdout, end="")
    try:
        await asyncio.wait_for(asyncio.Event().wait(), UNIT)
    except asyncio.TimeoutError:
        print("gave up")


async def main() -> None:
    port = 7 if ROLE == "client" else await start_servers(0 if ROLE == "both" else 7)
    await (asyncio.Event().wait() if ROLE == "serve" else run_client(port))


asyncio.run(main())
