apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: glasshive
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: glasshive}
  # The defaults of --metrics-budget and --metrics-scrape-interval.
  sampleLimit: 20000
  endpoints:
    - {port: ops, interval: 30s}
