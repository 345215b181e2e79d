# kubectl apply -k deploy. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: inducta
resources:
  - base
images:
  - name: inducta
    newName: inducta # the repository that you pushed the image to
    newTag: 0.1.0
# To scale the workers with the load:
# components:
#   - autoscaler
