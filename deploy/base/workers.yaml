# pod.yaml adds the probes and the security settings. There is no `replicas`, so that applying this again does not
# undo `kubectl scale` or the autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inducta-worker
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      containers:
        - name: inducta
          image: inducta
          args: [worker, --coordinator, "https://inducta-coordinator:7420"]
          env:
            # The CPU limit, rounded up.
            - name: INDUCTA_THREADS
              valueFrom:
                resourceFieldRef:
                  resource: limits.cpu
          resources:
            requests:
              cpu: "1"
              memory: 256Mi
            limits:
              cpu: "1"
              # A usual solve takes tens of MB. One near the limits of the view factors takes several GB.
              memory: 8Gi
      volumes:
        # A worker does not need the coordinator's private key.
        - name: credentials
          secret:
            secretName: inducta-credentials
            defaultMode: 0440
            items:
              - key: token
                path: token
              - key: ca.crt
                path: ca.crt
