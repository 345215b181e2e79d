# The only ingress and egress allowed for Inducta's pods. The kubelet's probes and `kubectl port-forward` are not
# subject to policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: inducta-metrics
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: inducta
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              inducta/metrics: allowed
      ports:
        - port: 9420
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: inducta-coordinator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: coordinator
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/component: worker
        - podSelector:
            matchLabels:
              inducta/client: allowed
        - namespaceSelector:
            matchLabels:
              inducta/client: allowed
      ports:
        - port: 7420
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: inducta-worker
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: worker
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/component: coordinator
      ports:
        - port: 7420
    # DNS is allowed to any destination, because its location varies between clusters.
    - ports:
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
