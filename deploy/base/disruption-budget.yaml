apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: glasshive
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: glasshive}
