# A Python federate polls an unmodified program. docs/scripts.md says how to run it.
name: poll
step: 10ms
until: 3s

equipment:
  - {name: echo, group: A, address: 127.0.1.1, command: [socat, UDP4-LISTEN:5000, PIPE]}

federates:
  - {name: poller, command: [/usr/bin/python3, poller.py]}
