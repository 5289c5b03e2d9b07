apiVersion: v1
kind: Namespace
metadata:
  name: landfall
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # Enforcement refuses only pods. This also tells whoever applies a Deployment.
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: landfall
  namespace: landfall
automountServiceAccountToken: false
