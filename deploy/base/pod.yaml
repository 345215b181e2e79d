# Settings shared by the coordinator's and the workers' pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9420"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: inducta
          env:
            - name: INDUCTA_CREDENTIALS
              value: /credentials
            - name: INDUCTA_PROBES
              value: "[::]:9420"
            - name: INDUCTA_LOG_FORMAT
              value: json
          ports:
            - name: probes
              containerPort: 9420
          # The kubelet's gRPC probes do not support TLS, so they use a separate port.
          startupProbe:
            grpc:
              port: 9420
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            grpc:
              port: 9420
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc:
              port: 9420
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: credentials
              mountPath: /credentials
              readOnly: true
