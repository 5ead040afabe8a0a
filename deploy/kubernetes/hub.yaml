# The hub, with a certificate that it makes itself and that every token pins. docs/agents.md has the steps.
# Replace `image` with the one that you built from deploy/container.
apiVersion: v1
kind: Namespace
metadata:
  name: clrlens
  labels:
    pod-security.kubernetes.io/enforce: privileged # for the DaemonSet's hostPID; the hub itself meets `restricted`
---
apiVersion: v1
kind: Service
metadata:
  name: clrlens-hub
  namespace: clrlens
spec:
  selector:
    app.kubernetes.io/name: clrlens-hub
  ports:
    - name: https
      port: 7070
      targetPort: https
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: clrlens-hub
  namespace: clrlens
spec:
  serviceName: clrlens-hub
  replicas: 1 # its index is one SQLite file
  selector:
    matchLabels:
      app.kubernetes.io/name: clrlens-hub
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clrlens-hub
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1654
        runAsGroup: 1654
        fsGroup: 1654
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hub
          image: clrlens
          args: [hub, serve, "--listen=https://0.0.0.0:7070"]
          env:
            - name: XDG_DATA_HOME # so that commands under `kubectl exec` need no --data
              value: /data
          ports:
            - name: https
              containerPort: 7070
          readinessProbe:
            httpGet: {path: /health, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi} # for the workers that read recordings
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi
