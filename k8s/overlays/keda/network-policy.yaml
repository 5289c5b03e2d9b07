apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-keda
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: api }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: keda }
      ports:
        - port: http
