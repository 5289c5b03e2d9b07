apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  # Enough tries to outwait a database that is starting too.
  backoffLimit: 10
  # A Job cannot be changed, so it clears the way for the next version's.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app.kubernetes.io/component: migrate }
    spec:
      restartPolicy: Never
      containers:
        - name: landfall
          args: [migrate]
          resources:
            requests: { cpu: 100m }
