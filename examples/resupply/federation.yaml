# The radar model runs optimistically, beside a real program that cannot roll back:
#
#   sites --"site 3 spent a resource"--> depot
#     ^-------"one more for site 3"--------'
#
# In this directory:
#   cc -o depot depot.c $(rtid cflags) && go build -o sites/sites ./sites
#   rtid run federation.yaml
#
# Try `-mode, sequential`: the depot prints the same, and the model's digest is the same.
name: resupply
step: 10ms
until: 45s

equipment:
  - name: depot
    group: A
    address: 127.0.1.1
    command: [./depot]
    handshake: true

federates:
  - name: sites
    address: 127.0.2.1
    command: [sites/sites, -mode, optimistic]
