# A backup every hour of the quorum in controllerd.yaml, kept for a week.
# Set the image first. See docs/backup.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: controllerd-backup
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: controllerd-backup
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      # A job that hangs would otherwise hold up every later one.
      activeDeadlineSeconds: 600
      template:
        metadata:
          # With the controllers' label, their service and disruption budget would count this pod.
          labels: {app.kubernetes.io/name: controllerd-backup}
        spec:
          restartPolicy: Never
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: backup
              image: registry.example.com/controllerd:latest
              args: [backup, --keep, "168", /backups]
              env:
                - name: CONTROLLERD_BOOTSTRAP_CONTROLLER
                  value: controllerd-0.controllerd:9093,controllerd-1.controllerd:9093,controllerd-2.controllerd:9093
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: backups, mountPath: /backups}
          volumes:
            - name: backups
              persistentVolumeClaim: {claimName: controllerd-backup}
