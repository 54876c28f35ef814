apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: glasshive
spec:
  annotations:
    prometheus.kserve.io/port: "8082"
    prometheus.kserve.io/path: /metrics
  # An InferenceService chooses it with "runtime: glasshive". With autoSelect it would compete with KServe's own.
  supportedModelFormats:
    - {name: onnx, version: "1"}
    - {name: xgboost}
    - {name: lightgbm}
    # These need an image with Python and the model's libraries, and GLASSHIVE_PYTHON.
    - {name: sklearn, version: "1"}
    - {name: mlflow}
  protocolVersions: [v1, v2]
  containers:
    - name: kserve-container
      image: glasshive
      imagePullPolicy: IfNotPresent
      args: [serve, /mnt/models, "--model-name={{.Name}}", --host=0.0.0.0, --state=/tmp/glasshive-state]
      env:
        # A container sees its CPU limit but not its request, and would plan with all of the node's cores.
        - name: GLASSHIVE_CPUS
          value: "1"
      resources:
        requests: {cpu: "1", memory: 1Gi}
        limits: {memory: 1Gi}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
