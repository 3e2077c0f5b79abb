# Three controllers, with the node ids 3000 to 3002. Needs Kubernetes 1.28.
# Set the image and CLUSTER_ID first. See docs/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: controllerd
  labels: {app.kubernetes.io/name: controllerd}
spec:
  clusterIP: None
  # A node is ready only in a quorum, and needs its peers' names to form one.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: controllerd}
  ports:
    - {name: controller, port: 9093}
    - {name: http, port: 9404}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: controllerd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: controllerd}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: controllerd
spec:
  serviceName: controllerd
  replicas: 3
  # One at a time, the first would wait for ever to be ready.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: controllerd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: controllerd}
    spec:
      # A service called kafka would otherwise set KAFKA_* variables.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: controllerd}
      containers:
        - name: controllerd
          image: registry.example.com/controllerd:latest
          args: [serve]
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: DOMAIN
              value: controllerd.$(NAMESPACE).svc
            - name: CLUSTER_ID # the brokers' own
              value: 4L6g3nShT-eMCtK--X86sw
            - name: KAFKA_NODE_ID
              value: 300$(POD_INDEX)
            - name: KAFKA_LISTENERS
              value: CONTROLLER://:9093
            - name: KAFKA_CONTROLLER_QUORUM_VOTERS
              value: 3000@controllerd-0.$(DOMAIN):9093,3001@controllerd-1.$(DOMAIN):9093,3002@controllerd-2.$(DOMAIN):9093
            - name: KAFKA_METADATA_LOG_DIR # below the volume's root, which belongs to root
              value: /var/lib/kafka/data/metadata
            - name: CONTROLLERD_BOOTSTRAP_CONTROLLER
              value: localhost:9093
          ports:
            - {name: controller, containerPort: 9093}
            - {name: http, containerPort: 9404}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          # /healthz never depends on the quorum, so losing that restarts nobody.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/kafka/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
