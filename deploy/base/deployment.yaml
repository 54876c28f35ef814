apiVersion: apps/v1
kind: Deployment
metadata:
  name: glasshive
spec:
  replicas: 3
  strategy:
    # The new node is there before the old one hands its models over.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector: {}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, --handover-timeout, --timeout, and the ports' time for slow readers.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: glasshive}
      containers:
        - name: glasshive
          image: glasshive
          imagePullPolicy: IfNotPresent
          args: [serve, /models]
          envFrom:
            - configMapRef: {name: glasshive}
          env:
            - name: GLASSHIVE_NODE_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: GLASSHIVE_ADVERTISE_HOST
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # A container sees its CPU limit but not its request, and would plan with all of the node's cores.
            - name: GLASSHIVE_CPUS
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          ports:
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 8081}
            - {name: ops, containerPort: 8082}
            - {name: rpc, containerPort: 8083}
          resources:
            # The defaults of --memory, --max-buffered and --run-memory follow from the memory limit.
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              # So that traffic moves away before the first request is refused.
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: glasshive-models, readOnly: true}
        - name: secrets
          secret: {secretName: glasshive}
        - name: scratch
          emptyDir: {}
