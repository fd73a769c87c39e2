# A vehicle chases a target that it cannot see. All it knows comes by this path:
#
#   target --UDP--> radar --UDP--> tracker --TCP--> post <--UDP--> vehicle
#      ^--------------------------UDP---------------------------------'
#
# `rtid demo .` builds and runs this directory. Try `latency: 200ms`.
name: chase
step: 10ms
latency: 10ms
until: 800s

equipment:
  - name: radar
    group: A
    address: 127.0.1.1
    command: [./radar]
    handshake: true
  - name: tracker
    group: A
    address: 127.0.1.2
    command: [./tracker]
    handshake: true
  - name: post
    group: B
    address: 127.0.2.1
    command: [./post]
    handshake: true
  - name: vehicle
    group: B
    address: 127.0.2.2
    command: [./vehicle]
    handshake: true

federates:
  - name: target
    address: 127.0.3.1
    # This runs the copy of target/main.go that is built into rtid. To run your own:
    #   (cd target && go mod init target && go mod tidy && go build)
    # and change the command to [target/target].
    command: [rtid, demo-target]

# Only `--host NAME` looks at this. Without it, everything runs on one machine.
hosts:
  - {name: one, groups: [A]}
  - {name: two, groups: [B]}
  - {name: three, federates: [target]}
