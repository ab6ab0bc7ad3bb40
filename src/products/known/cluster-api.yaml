name: Cluster API
secretKinds:
  - kubeadmconfigs.bootstrap.cluster.x-k8s.io
# A provider's machine controller does nothing, not even a delete, once the infrastructure cluster has gone.
requisites:
  - {role: ofDependents, from: clusters.cluster.x-k8s.io, field: spec.infrastructureRef}
holds:
  - {kind: pause, resource: clusters.cluster.x-k8s.io, when: {spec.paused: ["true"]}, says: is paused by spec.paused}
  - {kind: pause, resource: "*.cluster.x-k8s.io", annotation: cluster.x-k8s.io/paused, says: is paused by}
  - {kind: pause, resource: "*.cluster.x-k8s.io", when: {status.conditions.reason: [Paused]}, says: has the condition Paused}
  - kind: hook
    resource: machines.cluster.x-k8s.io
    annotation: "pre-*.delete.hook.machine.cluster.x-k8s.io*"
    except: "*/kcp-cleanup"
    says: has the deletion hook
finalizers:
  - name: machinedeployment.topology.cluster.x-k8s.io
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: the templates that its topology made for it
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/machinedeployment_types.go
  - name: machineset.topology.cluster.x-k8s.io
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: the templates that its topology made for it
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/machineset_types.go
  - name: cluster.cluster.x-k8s.io
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: the workload cluster's infrastructure
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/cluster_types.go
  - name: machine.cluster.x-k8s.io
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: the machine's instance, with its node undrained
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/machine_types.go
  - name: cluster.x-k8s.io/machineset
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: Machines that outlive their set for a while
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/machineset_types.go
  - name: cluster.x-k8s.io/machinedeployment
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: MachineSets that outlive their deployment for a while
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/machinedeployment_types.go
  - name: machinepool.cluster.x-k8s.io
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: the pool's nodes and infrastructure
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/core/v1beta2/machinepool_types.go
  - name: addons.cluster.x-k8s.io
    controller: Cluster API
    users: ["*:capi-manager"]
    programs: ["cluster-api-controller-manager"]
    leaks: the set's entries in ClusterResourceSetBindings
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/addons/v1beta2/clusterresourceset_types.go
  - name: kubeadm.controlplane.cluster.x-k8s.io
    controller: Cluster API's kubeadm control plane provider
    users: ["*:capi-kubeadm-control-plane-manager"]
    leaks: control plane Machines that are deleted in no safe order
    source: https://github.com/kubernetes-sigs/cluster-api/blob/HEAD/api/controlplane/kubeadm/v1beta2/kubeadm_control_plane_types.go
  - name: awscluster.infrastructure.cluster.x-k8s.io
    controller: Cluster API's AWS provider
    users: ["*:capa-controller-manager"]
    leaks: the cluster's VPC, security groups and API load balancer
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/HEAD/api/v1beta2/awscluster_types.go
  - name: awsmachine.infrastructure.cluster.x-k8s.io
    controller: Cluster API's AWS provider
    users: ["*:capa-controller-manager"]
    leaks: the EC2 instance
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/HEAD/api/v1beta2/awsmachine_types.go
  - name: awsmachinepool.infrastructure.cluster.x-k8s.io
    controller: Cluster API's AWS provider
    users: ["*:capa-controller-manager"]
    leaks: the Auto Scaling group and its instances
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/HEAD/exp/api/v1beta2/finalizers.go
  - name: awsmanagedmachinepools.infrastructure.cluster.x-k8s.io
    controller: Cluster API's AWS provider
    users: ["*:capa-controller-manager"]
    leaks: the EKS node group and its instances
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/HEAD/exp/api/v1beta2/finalizers.go
  - name: awsfargateprofile.infrastructure.cluster.x-k8s.io
    controller: Cluster API's AWS provider
    users: ["*:capa-controller-manager"]
    leaks: the Fargate profile
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/HEAD/exp/api/v1beta2/finalizers.go
  - name: azurecluster.infrastructure.cluster.x-k8s.io
    controller: Cluster API's Azure provider
    users: ["*:capz-manager"]
    leaks: the cluster's resource group, network and load balancers
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/HEAD/api/v1beta1/azurecluster_types.go
  - name: gcpcluster.infrastructure.cluster.x-k8s.io
    controller: Cluster API's GCP provider
    users: ["*:capg-manager"]
    leaks: the cluster's network, firewall rules and API load balancer
    source: https://github.com/kubernetes-sigs/cluster-api-provider-gcp/blob/HEAD/api/v1beta1/gcpcluster_types.go
  - name: vspherevm.infrastructure.cluster.x-k8s.io
    controller: Cluster API's vSphere provider
    users: ["system:serviceaccount:capv-system:*"]
    leaks: the virtual machine in vCenter
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/HEAD/apis/v1beta1/vspherevm_types.go
  - name: vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
    controller: Cluster API's vSphere provider
    users: ["system:serviceaccount:capv-system:*"]
    leaks: a virtual machine whose address can be given out again
    inUse: true
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/HEAD/apis/v1beta1/vspherevm_types.go
  - name: openstackmachine.infrastructure.cluster.x-k8s.io
    controller: Cluster API's OpenStack provider
    users: ["*:capo-manager"]
    leaks: the OpenStack server and its ports
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/HEAD/api/v1beta1/openstackmachine_types.go
  - name: kubevirtmachine.infrastructure.cluster.x-k8s.io
    controller: Cluster API's KubeVirt provider
    users: ["system:serviceaccount:capk-system:*", "*:capk-manager"]
    leaks: the VirtualMachine in the infrastructure cluster
    source: https://github.com/kubernetes-sigs/cluster-api-provider-kubevirt/blob/HEAD/api/v1alpha1/kubevirtmachine_types.go
  - name: metal3machine.infrastructure.cluster.x-k8s.io
    controller: Cluster API's Metal3 provider
    users: ["*:capm3-manager"]
    leaks: a host that stays provisioned and claimed
    source: https://github.com/metal3-io/cluster-api-provider-metal3/blob/HEAD/api/v1beta1/metal3machine_types.go
  - name: "*.infrastructure.cluster.x-k8s.io"
    controller: its Cluster API infrastructure provider
    leaks: the servers or networks that the provider made for it
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/HEAD/exp/api/v1beta2/finalizers.go
