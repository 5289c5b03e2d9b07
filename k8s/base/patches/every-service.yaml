apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: landfall }
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: landfall
          envFrom:
            - configMapRef: { name: landfall }
          env:
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: landfall, key: REDIS_URL }
          ports:
            - { name: http, containerPort: 8080 }
          # /health fails only where a restart helps, so a pod waits for its migration or a server without one.
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
