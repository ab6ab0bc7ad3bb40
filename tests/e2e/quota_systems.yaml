# What each system of docs/reference/quota-systems.md is read from. The chart's role must grant all of it.
capsule:
  - globalresourcequotas.capsule.clastix.io
  - resourcepoolclaims.capsule.clastix.io
  - resourcepools.capsule.clastix.io
  - tenants.capsule.clastix.io
cozystack: [helmreleases.helm.toolkit.fluxcd.io]
hnc: [hierarchicalresourcequotas.hnc.x-k8s.io, hierarchyconfigurations.hnc.x-k8s.io]
kueue: [clusterqueues.kueue.x-k8s.io, cohorts.kueue.x-k8s.io, workloads.kueue.x-k8s.io]
kubernetes: [nodes., resourcequotas., pods.]
openshift: [clusterresourcequotas.quota.openshift.io]
rancher: [projects.management.cattle.io]
volcano: [podgroups.scheduling.volcano.sh, queues.scheduling.volcano.sh]
