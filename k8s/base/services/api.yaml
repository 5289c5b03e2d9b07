apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: api }
  template:
    metadata:
      labels: { app.kubernetes.io/component: api }
    spec:
      # The pause below, then the 25 s that Landfall gives itself.
      terminationGracePeriodSeconds: 35
      containers:
        - name: landfall
          args: [run, api]
          resources:
            requests: { cpu: 100m }
          env:
            - name: API_TOKEN
              valueFrom:
                secretKeyRef: { name: landfall, key: API_TOKEN }
            - name: SECRET_KEY
              valueFrom:
                secretKeyRef: { name: landfall, key: SECRET_KEY }
            - name: STELLAR_HORIZON_URL
              valueFrom:
                secretKeyRef: { name: landfall, key: STELLAR_HORIZON_URL, optional: true }
            - name: STELLAR_SOROBAN_RPC_URL
              valueFrom:
                secretKeyRef: { name: landfall, key: STELLAR_SOROBAN_RPC_URL, optional: true }
          lifecycle:
            # Requests still arrive until every node has heard that the pod is leaving.
            preStop:
              sleep: { seconds: 5 }
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: { app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: api }
