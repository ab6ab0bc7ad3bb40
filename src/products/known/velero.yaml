name: Velero
secretKinds:
  - downloadrequests.velero.io
deploymentTools: [velero]
# A Restore's clean-up fails while its Backup's location is unavailable, and is skipped if either has gone.
requisites:
  - {role: ifPresent, from: restores.velero.io, field: spec.backupName, kind: Backup}
  - {role: ifPresent, from: backups.velero.io, field: spec.storageLocation, kind: BackupStorageLocation}
holds:
  - kind: outage
    resource: backupstoragelocations.velero.io
    when: {status.phase: [Unavailable]}
    says: is unavailable
    quotes: status.message
finalizers:
  - name: restores.velero.io/external-resources-finalizer
    controller: Velero
    users: ["*:velero", "*:velero-server"]
    programs: ["velero-server"]
    leaks: the restore's logs and results in the backup bucket
    source: https://github.com/vmware-tanzu/velero/blob/HEAD/pkg/controller/restore_controller.go
  # The node agent has the server's account and image, so only its program tells them apart.
  - name: velero.io/data-upload-download-finalizer
    controller: Velero's node agent
    programs: ["node-agent-server"]
    leaks: the transfer's temporary pod, claim and snapshot
    source: https://github.com/vmware-tanzu/velero/blob/HEAD/pkg/controller/data_upload_controller.go
  - name: velero.io/pod-volume-finalizer
    controller: Velero's node agent
    programs: ["node-agent-server"]
    leaks: the transfer's temporary pod
    source: https://github.com/vmware-tanzu/velero/blob/HEAD/pkg/controller/pod_volume_backup_controller.go
