# How nodes find each other. A node is ready only once it has joined, so it needs its peers' addresses before that.
apiVersion: v1
kind: Service
metadata:
  name: rtid-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rtid
  ports:
    - {name: grpc, port: 15160}
    - {name: gossip-tcp, port: 7946, protocol: TCP}
    - {name: gossip-udp, port: 7946, protocol: UDP}
---
# What federates dial: any node that is ready.
apiVersion: v1
kind: Service
metadata:
  name: rtid
spec:
  # A federate whose link drops can resume only at the node that it had.
  sessionAffinity: ClientIP
  selector:
    app.kubernetes.io/name: rtid
  ports:
    - {name: grpc, port: 15160}
