# For a PostgreSQL and a Redis that you already run. Build deploy/docker/Dockerfile with
# --build-arg EXTRAS=[cluster], push it to your registry and put its name in `image`. mirrorbot.yml
# must set web.token, database_url and broker_url, from variables in mirrorbot.env. Then:
#   kubectl create configmap mirrorbot --from-file=mirrorbot.yml
#   kubectl create secret generic mirrorbot --from-env-file=mirrorbot.env
#   kubectl apply -f cluster.yml
# To keep a single process's state, first run `mirrorbot state copy` on its machine. A Markdown
# digest needs a ReadWriteMany volume in every worker, which this file does not have.
# For `verify` and resolvers that `run`, bubblewrap needs `hostUsers: false` in the worker's pod, and
# in its container's securityContext `procMount: Unmasked` and Unconfined seccomp and AppArmor
# profiles (docs/security.md).
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mirrorbot-serve
spec:
  replicas: 2   # one keeps the schedule; both answer webhooks and show the status page
  selector:
    matchLabels: {app: mirrorbot, role: serve}
  template:
    metadata:
      labels: {app: mirrorbot, role: serve}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: registry.example.com/mirrorbot:0.2.0-cluster
          args: [serve, --host, 0.0.0.0, --port, "8080", --json-logs]
          envFrom:
            - secretRef: {name: mirrorbot}
          ports:
            - {name: web, containerPort: 8080}
          # Not /healthz: a restart cannot mend a database that is away.
          readinessProbe:
            tcpSocket: {port: web}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/mirrorbot, readOnly: true}
            - {name: home, mountPath: /var/lib/mirrorbot}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: mirrorbot}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: mirrorbot
spec:
  selector: {app: mirrorbot, role: serve}
  ports:
    - {name: web, port: 8080, targetPort: web}
---
apiVersion: apps/v1
kind: StatefulSet   # so that each worker finds its git caches again
metadata:
  name: mirrorbot-worker
spec:
  replicas: 2
  serviceName: mirrorbot-worker
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: mirrorbot, role: worker}
  template:
    metadata:
      labels: {app: mirrorbot, role: worker}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 300   # time for running syncs to finish
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example.com/mirrorbot:0.2.0-cluster
          args: [worker, --concurrency, "4", --json-logs]
          envFrom:
            - secretRef: {name: mirrorbot}
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/mirrorbot, readOnly: true}
            - {name: home, mountPath: /var/lib/mirrorbot}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: mirrorbot}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
