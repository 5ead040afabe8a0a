# An agent on each node, for all its pods, which need no change. One enrolment token serves every node:
#
#     kubectl -n clrlens exec clrlens-hub-0 -- clrlens agent new nodes --enrol > token
#     kubectl -n clrlens create secret generic clrlens-agent --from-file=token
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: clrlens-agent
  namespace: clrlens
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: clrlens-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clrlens-agent
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: clrlens
          args:
            - agent
            - run
            - --hub=https://clrlens-hub.clrlens.svc:7070
            - --token-file=/secret/token
            - --state=/state
            - --name=$(NODE)
            - --label=node=$(NODE)
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            requests: {cpu: 20m, memory: 32Mi}
            limits: {memory: 512Mi} # for the workers, while they record
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              add:
                - SETUID # with SETGID: to open each app's socket as that app's user
                - SETGID
                - SYS_PTRACE # to find the socket of an app that has capabilities, as root has by default
                - PERFMON # for the kernel's sampler. Without it, the runtime's is used
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secret
          secret:
            secretName: clrlens-agent
            defaultMode: 256 # 0400
        - name: state
          emptyDir: {}
        - name: tmp
          emptyDir: {}
