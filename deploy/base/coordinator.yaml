apiVersion: v1
kind: Service
metadata:
  name: inducta-coordinator
spec:
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/component: coordinator
  ports:
    - name: grpc
      port: 7420
      targetPort: grpc
---
# pod.yaml adds the probes and the security settings.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: inducta-coordinator
spec:
  serviceName: inducta-coordinator
  # A second replica would have a separate store.
  replicas: 1
  # With the default policy, a pod that never becomes ready is not replaced when its template is corrected.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator
    spec:
      containers:
        - name: inducta
          image: inducta
          args: [coordinator, --listen, "[::]:7420", --threads, "0"]
          env:
            - name: INDUCTA_DATA
              value: /data
            # The root is read-only. SQLite needs a temporary file to shrink a store of release 0.1.0.
            - name: SQLITE_TMPDIR
              value: /data
          ports:
            - name: grpc
              containerPort: 7420
          # The coordinator trains the networks, on as many threads as its CPU limit allows.
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
            limits:
              cpu: "2"
              memory: 2Gi
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: credentials
          secret:
            secretName: inducta-credentials
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
