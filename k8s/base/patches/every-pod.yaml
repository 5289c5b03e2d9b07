apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-pod
spec:
  template:
    spec:
      serviceAccountName: landfall
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: landfall
          image: landfall
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: landfall, key: DATABASE_URL }
          # No CPU limit: throttling would only slow a catch-up.
          resources:
            requests: { memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
