apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rtid
spec:
  serviceName: rtid-nodes
  replicas: 3
  podManagementPolicy: Parallel
  # A federation ends with its leader node, so the operator chooses when a pod is replaced.
  updateStrategy:
    type: OnDelete
  selector:
    matchLabels:
      app.kubernetes.io/name: rtid
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rtid
    spec:
      automountServiceAccountToken: false
      # The variables of a service named rtid would share a prefix with the daemon's flags.
      enableServiceLinks: false
      # Longer than RTID_DRAIN, so that the daemon closes by itself.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rtid
      containers:
        - name: rtid
          image: rtid
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: RTID_NODE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: RTID_LISTEN, value: ":15160"}
            - {name: RTID_GOSSIP, value: "[$(POD_IP)]:7946"}
            - {name: RTID_JOIN, value: "rtid-nodes:7946"}
            - {name: RTID_FOUNDER, value: rtid-0}
            - {name: RTID_CREDENTIALS, value: /etc/rtid/credentials}
            - {name: RTID_RING_GROUP, value: "65532"}
            - {name: RTID_SAVES, value: /var/lib/rtid/saves}
            - {name: RTID_DRAIN, value: 20s}
          ports:
            - {name: grpc, containerPort: 15160}
            - {name: gossip-tcp, containerPort: 7946, protocol: TCP}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
          startupProbe:
            grpc: {port: 15160}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 15160}
            periodSeconds: 2
            timeoutSeconds: 2
          # A high failure threshold, because a restart ends the federations that this node leads.
          livenessProbe:
            grpc: {port: 15160}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # No limit on CPU: a throttled node delays every federate's time advance.
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: credentials, mountPath: /etc/rtid/credentials, readOnly: true}
            - {name: saves, mountPath: /var/lib/rtid}
      volumes:
        - name: credentials
          secret:
            secretName: rtid-node
            defaultMode: 288 # 0440
  volumeClaimTemplates:
    - metadata: {name: saves}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
