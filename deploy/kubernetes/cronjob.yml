# Build deploy/docker/Dockerfile, push it to your registry and put its name in `image`. Then:
#   kubectl create configmap mirrorbot --from-file=mirrorbot.yml
#   kubectl create secret generic mirrorbot --from-env-file=mirrorbot.env
#   kubectl apply -f cronjob.yml
# An env file cannot hold the many lines of an App's key. For `private_key: ${MIRRORBOT_APP_KEY}`,
# make the Secret with --from-file=MIRRORBOT_APP_KEY=key.pem, and --from-literal for the rest.
# Both jobs mount one ReadWriteOnce volume, so on different nodes one waits for the other.
# For `verify` and resolvers that `run`, bubblewrap needs `hostUsers: false` in the sync's pod, and
# in its container's securityContext `procMount: Unmasked` and Unconfined seccomp and AppArmor
# profiles (docs/security.md).
apiVersion: v1
kind: PersistentVolumeClaim   # MIRRORBOT_HOME: what digests have told, and the git caches
metadata:
  name: mirrorbot-home
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: mirrorbot-sync
spec:
  schedule: "17 * * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0   # the next run picks up where this one stopped
      activeDeadlineSeconds: 21600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: mirrorbot
              image: registry.example.com/mirrorbot:0.2.0
              # Status 3 (a conflict or a held mirror) needs a person, but the job itself worked.
              command: [tini, -g, --, sh, -c, "mirrorbot sync || [ $? -eq 3 ]"]
              envFrom:
                - secretRef: {name: mirrorbot}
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
            - {name: home, persistentVolumeClaim: {claimName: mirrorbot-home}}
            - {name: tmp, emptyDir: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: mirrorbot-digest
spec:
  schedule: "0 * * * *"   # each digest is posted on its own `schedule` in mirrorbot.yml
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0   # the next run picks up where this one stopped
      activeDeadlineSeconds: 21600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: mirrorbot
              image: registry.example.com/mirrorbot:0.2.0
              args: [digest, --due]
              envFrom:
                - secretRef: {name: mirrorbot}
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
            - {name: home, persistentVolumeClaim: {claimName: mirrorbot-home}}
            - {name: tmp, emptyDir: {}}
