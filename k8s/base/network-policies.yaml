apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-by-default
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# By port alone, since only your overlay knows where the servers are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-servers
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: landfall }
  policyTypes: [Egress]
  egress:
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
        - port: 5432 # Postgres
        - port: 6432 # PgBouncer
        - port: 6379 # Redis
        - port: 6380 # Redis over TLS
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-providers-and-receivers
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [poller, verifier, webhook-dispatch, api] }
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 443
        - port: 80
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-api-clients
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: api }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { landfall/api-client: "true" }
      ports:
        - port: http
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-prometheus
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: landfall }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { landfall/scraper: "true" }
      ports:
        - port: http
