apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: inducta
resources:
  - namespace.yaml
  - coordinator.yaml
  - workers.yaml
  - network-policy.yaml
labels:
  - pairs:
      app.kubernetes.io/name: inducta
    includeTemplates: true
patches:
  - path: pod.yaml
    target:
      kind: StatefulSet|Deployment
