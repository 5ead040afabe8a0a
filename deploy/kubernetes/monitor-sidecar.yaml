# The monitor beside one app, with no privilege at all. Its API is on loopback, for `kubectl port-forward`, and
# Prometheus can scrape port 52325. `clrlens monitor generatekey` prints the clients' token and the secret's two values:
#
#     kubectl create secret generic clrlens-monitor --from-literal=subject=... --from-literal=public-key=...
#     kubectl port-forward deployment/orders 52323
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: orders
  template:
    metadata:
      labels:
        app.kubernetes.io/name: orders
    spec:
      shareProcessNamespace: true
      securityContext: # one user for both containers; this is that of Microsoft's images
        runAsNonRoot: true
        runAsUser: 1654
        runAsGroup: 1654
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: app
          image: orders
          securityContext: # an app with capabilities would be out of the sidecar's reach
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
        - name: monitor
          image: clrlens
          args: [monitor, collect, "--urls=http://127.0.0.1:52323", "--metricUrls=http://0.0.0.0:52325"]
          env:
            - name: DotnetMonitor_Authentication__MonitorApiKey__Subject
              valueFrom:
                secretKeyRef: {name: clrlens-monitor, key: subject}
            - name: DotnetMonitor_Authentication__MonitorApiKey__PublicKey
              valueFrom:
                secretKeyRef: {name: clrlens-monitor, key: public-key}
          ports:
            - name: metrics
              containerPort: 52325
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi} # for the workers, while they collect
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
