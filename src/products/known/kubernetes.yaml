name: Kubernetes
deploymentTools: [kubectl, before-first-apply, OpenAPI-Generator]
readInFull:
  - pods
  - services
  - persistentvolumeclaims
  - persistentvolumes
  - resourcequotas
  - limitranges
  - namespaces
  - nodes
  - storageclasses.storage.k8s.io
  - priorityclasses.scheduling.k8s.io
  - runtimeclasses.node.k8s.io
  - jobs.batch
  - resourceclaims.resource.k8s.io
  - mutatingwebhookconfigurations.admissionregistration.k8s.io
  - validatingwebhookconfigurations.admissionregistration.k8s.io
  - validatingadmissionpolicies.admissionregistration.k8s.io
  - validatingadmissionpolicybindings.admissionregistration.k8s.io
  - apiservices.apiregistration.k8s.io
  - poddisruptionbudgets.policy
shortNames:
  cj: cronjobs
  cm: configmaps
  crd: customresourcedefinitions
  deploy: deployments
  ds: daemonsets
  hpa: horizontalpodautoscalers
  ing: ingresses
  limits: limitranges
  "no": nodes
  ns: namespaces
  pdb: poddisruptionbudgets
  po: pods
  pv: persistentvolumes
  pvc: persistentvolumeclaims
  quota: resourcequotas
  rs: replicasets
  sa: serviceaccounts
  sc: storageclasses
  sts: statefulsets
  svc: services
references:
  - {from: persistentvolumeclaims, field: spec.volumeAttributesClassName, to: volumeattributesclasses, clusterScoped: true}
  - from: persistentvolumeclaims
    field: status.currentVolumeAttributesClassName
    to: volumeattributesclasses
    clusterScoped: true
  - {from: persistentvolumes, field: spec.volumeAttributesClassName, to: volumeattributesclasses, clusterScoped: true}
# The accounts are named because a distribution may build its controllers under another user agent.
finalizers:
  - name: kubernetes
    controller: the namespace controller
    resources: [namespaces]
    users: ["system:serviceaccount:kube-system:namespace-controller"]
    leaks: everything still in the namespace, which stays in etcd and reappears if a namespace of that name is created
    addedBy: the API server
    builtIn: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/namespace/deletion/namespaced_resources_deleter.go
  - name: foregroundDeletion
    controller: the garbage collector
    users: ["system:serviceaccount:kube-system:generic-garbage-collector"]
    leaks: nothing permanent, but the dependents outlive their owner for a while
    addedBy: the API server, on a foreground delete
    builtIn: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/garbagecollector/garbagecollector.go
  - name: orphan
    controller: the garbage collector
    users: ["system:serviceaccount:kube-system:generic-garbage-collector"]
    leaks: nothing, but dependents that were meant to be kept are deleted
    addedBy: the API server, on a delete that orphans the dependents
    builtIn: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/garbagecollector/garbagecollector.go
  - name: kubernetes.io/pvc-protection
    controller: the PVC protection controller
    resources: [persistentvolumeclaims]
    users: ["system:serviceaccount:kube-system:pvc-protection-controller"]
    leaks: a pod whose volume can be deleted while it is mounted
    addedBy: the API server's admission plugin
    builtIn: true
    inUse: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/volume/util/finalizer.go
  - name: kubernetes.io/pv-protection
    controller: the PV protection controller
    resources: [persistentvolumes]
    users: ["system:serviceaccount:kube-system:pv-protection-controller"]
    leaks: a claim that has lost its volume, and the disk behind it
    addedBy: the API server's admission plugin
    builtIn: true
    inUse: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/volume/util/finalizer.go
  - name: kubernetes.io/pv-controller
    controller: the persistent volume controller
    resources: [persistentvolumes]
    users: ["system:serviceaccount:kube-system:persistent-volume-binder"]
    leaks: the disk behind the volume
    builtIn: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/staging/src/k8s.io/component-helpers/storage/volume/pv_helpers.go
  - name: kubernetes.io/vac-protection
    controller: the VolumeAttributesClass protection controller
    resources: [volumeattributesclasses.storage.k8s.io]
    users: ["system:serviceaccount:kube-system:volumeattributesclass-protection-controller"]
    leaks: claims and volumes that name a class that is gone
    builtIn: true
    inUse: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/volume/vacprotection/vac_protection_controller.go
  - name: batch.kubernetes.io/job-tracking
    controller: the Job controller
    resources: [pods]
    users: ["system:serviceaccount:kube-system:job-controller"]
    leaks: a Job that never counts this pod's result
    builtIn: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/job/tracking_utils.go
  - name: customresourcecleanup.apiextensions.k8s.io
    controller: the API server
    resources: [customresourcedefinitions.apiextensions.k8s.io]
    leaks: the CRD's resources, which stay in etcd and return if it is installed again
    builtIn: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/staging/src/k8s.io/apiextensions-apiserver/pkg/controller/finalizer/crd_finalizer.go
  - name: resource.kubernetes.io/delete-protection
    controller: the ResourceClaim controller
    resources: [resourceclaims.resource.k8s.io]
    users: ["system:serviceaccount:kube-system:resource-claim-controller"]
    leaks: devices that are still in use and can be given out again
    addedBy: the scheduler, when it allocates the claim
    builtIn: true
    inUse: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/resourceclaim/controller.go
  - name: networking.k8s.io/service-cidr-finalizer
    controller: the ServiceCIDR controller
    resources: [servicecidrs.networking.k8s.io]
    users: ["system:serviceaccount:kube-system:service-cidrs-controller"]
    leaks: Services whose addresses are in no range
    builtIn: true
    inUse: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/servicecidrs/servicecidrs_controller.go
  - name: scheduling.k8s.io/podgroup-protection
    controller: the PodGroup protection controller
    resources: [podgroups.scheduling.k8s.io]
    users: ["system:serviceaccount:kube-system:podgroup-protection-controller"]
    leaks: unfinished pods that name a PodGroup that is gone
    addedBy: the API server's admission plugin
    builtIn: true
    inUse: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/pkg/controller/scheduling/podgroupprotection/podgroup_protection_controller.go
  - name: service.kubernetes.io/load-balancer-cleanup
    controller: the cloud's service controller
    resources: [services]
    users:
      - "*cloud-controller-manager*"
      - "*:service-controller"
      - "*cloud-provider*"
      - "eks:cloud-controller-manager"
      - "aksService"
    programs: ["*cloud-controller-manager"]
    leaks: the cloud load balancer, with its address and its bill
    loadBalancer: true
    source: https://github.com/kubernetes/kubernetes/blob/HEAD/staging/src/k8s.io/cloud-provider/service/helpers/helper.go
