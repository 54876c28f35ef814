apiVersion: v1
kind: Service
metadata:
  name: glasshive
spec:
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: ops, port: 8082, targetPort: ops}
