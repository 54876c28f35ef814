apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: glasshive
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: glasshive}
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: Pods
      pods:
        metric: {name: glasshive_requests_outstanding}
        target: {type: AverageValue, averageValue: "32"}
  behavior:
    scaleDown:
      # One at a time, so that each hands its models to nodes that stay.
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 180}
