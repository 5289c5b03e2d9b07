apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: postgres
spec:
  secretTargetRef:
    - { parameter: connection, name: landfall, key: DATABASE_URL }
---
# KEDA takes no Redis URL.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - { parameter: address, name: landfall, key: REDIS_ADDRESS }
    - { parameter: password, name: landfall, key: REDIS_PASSWORD }
