name: KubeVirt
finalizers:
  - name: "*foregroundDeleteVirtualMachine"
    controller: KubeVirt's virt-controller
    users: ["*:kubevirt-controller"]
    programs: ["virt-controller"]
    leaks: a guest that may still be running and writing to its disks
    addedBy: KubeVirt's admission webhook
    source: https://github.com/kubevirt/kubevirt/blob/HEAD/staging/src/kubevirt.io/api/core/v1/types.go
  - name: kubevirt.io/virtualMachineControllerFinalize
    controller: KubeVirt's virt-controller
    users: ["*:kubevirt-controller"]
    programs: ["virt-controller"]
    leaks: an instance that outlives its VirtualMachine, or whose shutdown is never recorded
    source: https://github.com/kubevirt/kubevirt/blob/HEAD/staging/src/kubevirt.io/api/core/v1/types.go
  - name: kubevirt.io/migrationJobFinalize
    controller: KubeVirt's virt-controller
    users: ["*:kubevirt-controller"]
    programs: ["virt-controller"]
    leaks: a migration that is not called off, and its target pod
    source: https://github.com/kubevirt/kubevirt/blob/HEAD/staging/src/kubevirt.io/api/core/v1/types.go
  - name: snapshot.kubevirt.io/snapshot-source-protection
    controller: KubeVirt's virt-controller
    users: ["*:kubevirt-controller"]
    programs: ["virt-controller"]
    leaks: a snapshot of the machine that is cut short
    inUse: true
    source: https://github.com/kubevirt/kubevirt/blob/HEAD/pkg/storage/snapshot/source.go
  - name: "snapshot.kubevirt.io/vmsnapshot*-protection"
    controller: KubeVirt's virt-controller
    users: ["*:kubevirt-controller"]
    programs: ["virt-controller"]
    leaks: the snapshot's content, or a machine that stays locked or frozen
    source: https://github.com/kubevirt/kubevirt/blob/HEAD/pkg/storage/snapshot/snapshot.go
  - name: cdi.kubevirt.io/cloneSource
    controller: KubeVirt's Containerized Data Importer
    users: ["*:cdi-sa"]
    programs: ["cdi-controller"]
    leaks: the clone's source pod
    source: https://github.com/kubevirt/containerized-data-importer/blob/HEAD/pkg/controller/clone-controller.go
  - name: cdi.kubevirt.io/clonePopulator
    controller: KubeVirt's Containerized Data Importer
    users: ["*:cdi-sa"]
    programs: ["cdi-controller"]
    leaks: the clone's temporary claims and snapshots
    source: https://github.com/kubevirt/containerized-data-importer/blob/HEAD/pkg/controller/populators/clone-populator.go
  - name: cdi.kubevirt.io/dataVolumeFinalizer
    controller: KubeVirt's Containerized Data Importer
    users: ["*:cdi-sa"]
    programs: ["cdi-controller"]
    leaks: the clone's temporary objects in the source's namespace
    source: https://github.com/kubevirt/containerized-data-importer/blob/HEAD/pkg/controller/datavolume/clone-controller-base.go
  - name: cdi.kubevirt.io/dataImportCronFinalizer
    controller: KubeVirt's Containerized Data Importer
    users: ["*:cdi-sa"]
    programs: ["cdi-controller"]
    leaks: the polling CronJob in the importer's namespace
    source: https://github.com/kubevirt/containerized-data-importer/blob/HEAD/pkg/controller/dataimportcron-controller.go
  - name: cdi.kubevirt.io/importImageStream
    controller: KubeVirt's Containerized Data Importer
    users: ["*:cdi-sa"]
    programs: ["cdi-controller"]
    leaks: the import pod in the importer's namespace
    source: https://github.com/kubevirt/containerized-data-importer/blob/HEAD/pkg/controller/import-controller.go
  - name: cdi.kubevirt.io/objectTransfer
    controller: KubeVirt's Containerized Data Importer
    users: ["*:cdi-sa"]
    programs: ["cdi-controller"]
    leaks: a volume that is half moved between namespaces
    source: https://github.com/kubevirt/containerized-data-importer/blob/HEAD/pkg/controller/transfer/controller.go
