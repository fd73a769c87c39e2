# Three nodes, of which a is the bootstrap node. See docs/deploy.md.
name: rtid

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  # Compose mounts secrets with their owner and mode, so only that user can read them.
  user: ${CREDENTIALS_OWNER:?set it to the UID:GID that owns deploy/credentials}
  secrets: [ca.pem, node.pem, gossip.key]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

x-environment: &environment
  RTID_LISTEN: ":15160"
  RTID_CREDENTIALS: /run/secrets
  RTID_JOIN: a:7946,b:7946,c:7946
  RTID_FOUNDER: a
  RTID_DRAIN: 20s

services:
  a:
    <<: *node
    environment:
      <<: *environment
      RTID_NODE: a
      RTID_GOSSIP: a:7946
    volumes: ["saves:/var/lib/rtid"]
  b:
    <<: *node
    environment:
      <<: *environment
      RTID_NODE: b
      RTID_GOSSIP: b:7946
    volumes: ["saves:/var/lib/rtid"]
  c:
    <<: *node
    environment:
      <<: *environment
      RTID_NODE: c
      RTID_GOSSIP: c:7946
    volumes: ["saves:/var/lib/rtid"]

# One volume for all nodes, since a federation may have another leader when it is restored.
volumes:
  saves: {}

secrets:
  ca.pem:
    file: credentials/ca.pem
  node.pem:
    file: credentials/node.pem
  gossip.key:
    file: credentials/gossip.key
