# A worker uses all its CPU while there is a backlog, and almost none otherwise, so the replica count doubles until
# the backlog is empty. The autoscaler needs the cluster's metrics server.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: inducta-worker
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: inducta-worker
  minReplicas: 1
  maxReplicas: 32
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 50
  behavior:
    scaleDown:
      # Keeps the workers during a campaign's training, for the solves that follow it.
      stabilizationWindowSeconds: 120
