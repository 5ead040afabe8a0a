# An agent beside one app, with no privilege at all. Copy the parts that you need into your own Deployment.
# One enrolment token serves every pod:
#
#     kubectl -n clrlens exec clrlens-hub-0 -- clrlens agent new orders --enrol > token
#     kubectl create secret generic clrlens-agent --from-file=token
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
          env:
            - {name: OTEL_SERVICE_NAME, value: orders}
            - {name: OTEL_RESOURCE_ATTRIBUTES, value: service.version=1.0.0}
          securityContext: # an app with capabilities would be out of the sidecar's reach
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
        - name: agent
          image: clrlens
          args:
            - agent
            - run
            - --hub=https://clrlens-hub.clrlens.svc:7070
            - --token-file=/secret/token
            - --state=/state
            - --name=$(NAMESPACE).$(POD)
            - --label=namespace=$(NAMESPACE)
            - --label=node=$(NODE)
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 256Mi} # for the worker, while it records
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: state, mountPath: /state}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: state
          emptyDir: {}
        - name: secret
          secret:
            secretName: clrlens-agent
