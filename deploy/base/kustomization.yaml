apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: glasshive}
    includeSelectors: true
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]
configMapGenerator:
  - name: glasshive
    literals:
      - GLASSHIVE_ETCD=http://etcd:2379
      - GLASSHIVE_GRPC_MAX_CONNECTION_AGE=5m
      - GLASSHIVE_CLUSTER_SECRET_FILE=/secrets/cluster-secret
      - GLASSHIVE_ADMIN_TOKEN_FILE=/secrets/admin-token
