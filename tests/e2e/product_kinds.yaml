# For each file in src/products/known, kinds that carry its finalizers. The chart's default role must grant them, and
# every kind that the file names. A product with no kinds of its own to wait for has an empty list.
ansible: []
argo-cd: [applications.argoproj.io, applicationsets.argoproj.io, appprojects.argoproj.io]
argo-workflows: [workflows.argoproj.io]
aws: [targetgroupbindings.elbv2.k8s.aws, cninodes.vpcresources.k8s.aws, globalaccelerators.aga.k8s.aws]
azure: [resourcegroups.resources.azure.com]
calico: [installations.operator.tigera.io]
capsule: [tenants.capsule.clastix.io, resourcepools.capsule.clastix.io]
cert-manager: [challenges.acme.cert-manager.io]
cloudnative-pg: [clusters.postgresql.cnpg.io, databases.postgresql.cnpg.io]
cluster-api:
  - machines.cluster.x-k8s.io
  - awsclusters.infrastructure.cluster.x-k8s.io
  - clusterresourcesets.addons.cluster.x-k8s.io
  - kubeadmcontrolplanes.controlplane.cluster.x-k8s.io
cozystack: [tenants.apps.cozystack.io]
crossplane:
  - compositeresourcedefinitions.apiextensions.crossplane.io
  - providerrevisions.pkg.crossplane.io
  - usages.protection.crossplane.io
csi: [volumesnapshotcontents.snapshot.storage.k8s.io, volumegroupsnapshots.groupsnapshot.storage.k8s.io]
external-secrets: [externalsecrets.external-secrets.io, secretstores.external-secrets.io]
flux: [kustomizations.kustomize.toolkit.fluxcd.io, imagepolicies.image.toolkit.fluxcd.io]
gatekeeper: []
gateway-api: [gatewayclasses.gateway.networking.k8s.io]
google-cloud: [servicenetworkendpointgroups.networking.gke.io, configconnectors.core.cnrm.cloud.google.com]
helm: []
hnc: [hierarchyconfigurations.hnc.x-k8s.io, subnamespaceanchors.hnc.x-k8s.io]
istio: [istiooperators.install.istio.io, istiorevisions.sailoperator.io]
kamaji: [tenantcontrolplanes.kamaji.clastix.io]
karpenter: [nodeclaims.karpenter.sh, ec2nodeclasses.karpenter.k8s.aws, aksnodeclasses.karpenter.azure.com]
keda: [scaledobjects.keda.sh, scaledjobs.keda.sh]
knative: [routes.serving.knative.dev, ingresses.networking.internal.knative.dev]
kopf: []
kuberay: [rayclusters.ray.io, rayjobs.ray.io]
kubernetes: [namespaces, persistentvolumes, customresourcedefinitions.apiextensions.k8s.io]
kubevirt: [virtualmachines.kubevirt.io, datavolumes.cdi.kubevirt.io, virtualmachinesnapshots.snapshot.kubevirt.io]
kueue: [workloads.kueue.x-k8s.io, resourceflavors.kueue.x-k8s.io]
kyverno: [clusterpolicies.kyverno.io]
longhorn: [volumes.longhorn.io]
metal3: [baremetalhosts.metal3.io]
olm: [clusterserviceversions.operators.coreos.com, clusterextensions.olm.operatorframework.io]
openebs: [zfsvolumes.zfs.openebs.io, lvmvolumes.local.openebs.io]
openshift: [machines.machine.openshift.io]
percona: [perconaxtradbclusters.pxc.percona.com, perconaservermongodbs.psmdb.percona.com]
pulumi: []
rabbitmq: [rabbitmqclusters.rabbitmq.com, queues.rabbitmq.com]
rancher: [projects.management.cattle.io, gitrepos.fleet.cattle.io]
rook: [cephclusters.ceph.rook.io]
strimzi: [kafkatopics.kafka.strimzi.io]
tekton: [pipelineruns.tekton.dev, taskruns.tekton.dev]
terraform: []
velero: [restores.velero.io, datauploads.velero.io, podvolumebackups.velero.io]
zalando-postgres: [postgresqls.acid.zalan.do]
