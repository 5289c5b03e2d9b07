apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: postgres
spec:
  secretTargetRef:
    - { parameter: connection, name: landfall, key: DATABASE_URL }
