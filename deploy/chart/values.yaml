# docs/reference/chart.md has a summary. Where a switch is null, the chart decides as its comment says.

# The `cluster` label of every metric and alert: letters, digits, '-', '_' and '.'. State is kept under this name.
clusterName: default

image:
  # Build it from deploy/Dockerfile, and push it where your nodes can pull it.
  repository: kubelimbo
  # The default is the chart's appVersion.
  tag: ""
  # Such as sha256:0123..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The config file of docs/reference/configuration.md, such as {ignoreNamespaces: ["ci-*"]}.
config: {}
# More flags for `kubelimbo serve`, such as [--deletion-slo=30m].
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  # Such as a cloud's workload identity.
  annotations: {}

# Where people reach the page, for the links and commands in alerts. The default is the Ingress's or the HTTPRoute's
# host, or else the Service's name, which works only inside the cluster.
externalUrl: ""
# These two publish the page and the API, which still need a token. They do not route /metrics, which needs none.
ingress:
  enabled: false
  host: ""
  className: ""
  # The host's certificate. If TLS ends at a load balancer instead, set externalUrl to the https address.
  tlsSecret: ""
  annotations: {}
httpRoute:
  enabled: false
  host: ""
  # Such as [{name: public, namespace: gateways, sectionName: https}].
  parentRefs: []
  annotations: {}

networkPolicy:
  enabled: false
  # The peers that may reach the page and the metrics, such as Prometheus and the ingress controller. Empty means any.
  httpFrom:
    - namespaceSelector: {}
  # The same for the webhook. API servers are on the nodes' network, so they need an ipBlock.
  webhookFrom: []
  # Egress rules, which must allow the API server, and any brokers and DNS. Empty leaves egress open.
  egress: []

webhook:
  # Takes the API servers' audit events. The default is off, unless it has a certificate already, `service` gives it an
  # address, or listing is off. With kafka.brokers the default is always off.
  enabled: null

service:
  # NodePort or LoadBalancer, where the API servers cannot reach a cluster IP. Only the webhook is exposed.
  type: ClusterIP
  # A fixed address survives a reinstall, and so the API servers' files stay right.
  clusterIP: ""
  nodePort: null
  annotations: {}
# Use "[::]" in an IPv6 cluster.
bindAddress: 0.0.0.0

# For the webhook, Helm makes a certificate and a token once, and keeps them even after an uninstall. Argo CD and
# `helm template` cannot, so with them the webhook needs both of these; deploy/api-server/webhook-secrets makes them.
tls:
  # With tls.crt and tls.key for SERVICE.NAMESPACE.svc, and ca.crt, as cert-manager writes them.
  existingSecret: ""
tokens:
  # With the key api, and webhook if that is on. Without it, Kubernetes issues the page's token, for a service account
  # that has no role.
  existingSecret: ""

kafka:
  # HOST:PORT each. See docs/reference/kafka.md.
  brokers: []
  topics: []
  group: kubelimbo
  # topic, key or header:NAME. The default is the name in the event, or else clusterName.
  clusterFrom: ""
  # A compacted topic, which more than one replica needs.
  stateTopic: ""
  tls:
    enabled: false
    # A Secret with ca.crt. Setting it turns TLS on.
    caSecret: ""
  sasl:
    # plain, scram-sha-256 or scram-sha-512.
    mechanism: ""
    username: ""
    # A Secret with the key password.
    passwordSecret: ""

# More than one needs Kafka with a state topic, and no webhook.
replicas: 1

persistence:
  # Without it, a new pod forgets every open finding and every deletion under way. The default is on, unless Helm
  # sees at the install that there is no StorageClass to use.
  # Kubernetes refuses to change these three in an upgrade, so delete the StatefulSet first. To grow the volume, edit
  # its claim.
  enabled: null
  size: 5Gi
  storageClass: ""

# Reads the cluster. With no audit stream it is the only source. With one, it finds what is older than the log, heals
# lost events, and reads what surrounds each overdue deletion.
listing:
  # A Secret with a kubeconfig for each other cluster, under that cluster's name as the key.
  kubeconfigSecret: ""
  # The rest is for the cluster that the pod runs in, whose events must go by clusterName.
  # The default is on, unless kafka.brokers is set, since those events may be another cluster's.
  enabled: null
  # Also grants Kubernetes' `view` role, to which many operators add their custom resources. It allows reading
  # ConfigMaps and pods' logs too, but not Secrets. The default is on with listing.
  viewRole: null
  # More rules for the role. A blind spot about a forbidden kind gives the ones to paste here.
  extraRules: []
  # What it may get, list and watch, by API group. Set a group to null to withhold it, unless `view` has it. What is
  # withheld is named as a blind spot. Secrets cannot be added.
  resources:
    core: [endpoints, events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods,
      podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
    admissionregistration.k8s.io: [mutatingadmissionpolicies, mutatingadmissionpolicybindings,
      mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings,
      validatingwebhookconfigurations]
    apiextensions.k8s.io: [customresourcedefinitions]
    apiregistration.k8s.io: [apiservices]
    apps: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    autoscaling: [horizontalpodautoscalers]
    batch: [cronjobs, jobs]
    certificates.k8s.io: [certificatesigningrequests]
    coordination.k8s.io: [leases]
    discovery.k8s.io: [endpointslices]
    flowcontrol.apiserver.k8s.io: [flowschemas, prioritylevelconfigurations]
    networking.k8s.io: [ingressclasses, ingresses, ipaddresses, networkpolicies, servicecidrs]
    node.k8s.io: [runtimeclasses]
    policy: [poddisruptionbudgets]
    rbac.authorization.k8s.io: [clusterrolebindings, clusterroles, rolebindings, roles]
    resource.k8s.io: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    scheduling.k8s.io: [podgroups, priorityclasses]
    storage.k8s.io: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments,
      volumeattributesclasses]

    # The products and quota systems that kubelimbo knows. A group that is not installed costs nothing.
    # In these groups some kinds hold credentials or whole manifests, Secrets among them, so the others are named.
    # An ArgoCD holds the settings of single sign-on.
    argoproj.io: [applications, applicationsets, appprojects, clusterworkflowtemplates, cronworkflows, rollouts,
      workflowartifactgctasks, workflows, workflowtaskresults, workflowtasksets, workflowtemplates]
    # TenantResources hold manifests.
    capsule.clastix.io: [globalresourcequotas, resourcepoolclaims, resourcepools, tenants]
    # Cozystack's databases hold passwords.
    apps.cozystack.io: [tenants]
    # DataStores can hold keys.
    kamaji.clastix.io: [tenantcontrolplanes]
    # UpdateRequests hold admitted objects.
    kyverno.io: [cleanuppolicies, clustercleanuppolicies, clusterpolicies, policies, policyexceptions]
    # Rancher keeps its tokens and users here, and Fleet's Bundles hold manifests.
    management.cattle.io: [clusterroletemplatebindings, fleetworkspaces, globalrolebindings, globalroles,
      projectroletemplatebindings, projects, roletemplates]
    fleet.cattle.io: [clustergroups, gitrepos]
    provisioning.cattle.io: [clusters]
    # A DownloadRequest holds a signed link to a backup.
    velero.io: [backuprepositories, backups, backupstoragelocations, datadownloads, datauploads, deletebackuprequests,
      podvolumebackups, podvolumerestores, restores, schedules, serverstatusrequests, volumesnapshotlocations]
    # An OperatorConfiguration can hold the key to the backups.
    acid.zalan.do: [postgresqls, postgresteams]
    # An Alertmanager's or a Prometheus's settings can hold tokens.
    monitoring.coreos.com: [podmonitors, probes, prometheusrules, servicemonitors]
    # OpenShift serves these itself, so * would cover any subresource too.
    project.openshift.io: [projects]
    quota.openshift.io: [clusterresourcequotas]

    # These groups keep their credentials in Secrets, so each is granted whole.
    # AWS
    aga.k8s.aws: ["*"]
    eks.amazonaws.com: ["*"]
    elbv2.k8s.aws: ["*"]
    gateway.k8s.aws: ["*"]
    networking.k8s.aws: ["*"]
    services.k8s.aws: ["*"]
    vpcresources.k8s.aws: ["*"]
    # Azure
    resources.azure.com: ["*"]
    # Calico
    operator.tigera.io: ["*"]
    # cert-manager
    acme.cert-manager.io: ["*"]
    cert-manager.io: ["*"]
    # CloudNativePG
    postgresql.cnpg.io: ["*"]
    # Cluster API
    addons.cluster.x-k8s.io: ["*"]
    cluster.x-k8s.io: ["*"]
    controlplane.cluster.x-k8s.io: ["*"]
    infrastructure.cluster.x-k8s.io: ["*"]
    ipam.cluster.x-k8s.io: ["*"]
    # Crossplane
    apiextensions.crossplane.io: ["*"]
    pkg.crossplane.io: ["*"]
    protection.crossplane.io: ["*"]
    # CSI snapshots
    groupsnapshot.storage.k8s.io: ["*"]
    snapshot.storage.k8s.io: ["*"]
    # External Secrets, whose objects name secrets and do not hold them
    external-secrets.io: ["*"]
    # Flux
    helm.toolkit.fluxcd.io: ["*"]
    image.toolkit.fluxcd.io: ["*"]
    kustomize.toolkit.fluxcd.io: ["*"]
    notification.toolkit.fluxcd.io: ["*"]
    source.toolkit.fluxcd.io: ["*"]
    # Gateway API
    gateway.networking.k8s.io: ["*"]
    # Google Cloud
    cloud.google.com: ["*"]
    core.cnrm.cloud.google.com: ["*"]
    networking.gke.io: ["*"]
    # HNC, Kueue and Volcano
    hnc.x-k8s.io: ["*"]
    kueue.x-k8s.io: ["*"]
    scheduling.volcano.sh: ["*"]
    # Istio
    install.istio.io: ["*"]
    networking.istio.io: ["*"]
    sailoperator.io: ["*"]
    # Karpenter
    karpenter.azure.com: ["*"]
    karpenter.k8s.aws: ["*"]
    karpenter.sh: ["*"]
    # KEDA
    keda.sh: ["*"]
    # Knative
    networking.internal.knative.dev: ["*"]
    serving.knative.dev: ["*"]
    # KubeRay
    ray.io: ["*"]
    # KubeVirt, whose consoles are in another group
    cdi.kubevirt.io: ["*"]
    kubevirt.io: ["*"]
    snapshot.kubevirt.io: ["*"]
    # Longhorn
    longhorn.io: ["*"]
    # Metal3
    metal3.io: ["*"]
    # OLM
    olm.operatorframework.io: ["*"]
    operators.coreos.com: ["*"]
    # OpenEBS
    local.openebs.io: ["*"]
    zfs.openebs.io: ["*"]
    # OpenShift
    machine.openshift.io: ["*"]
    # Percona
    pgv2.percona.com: ["*"]
    ps.percona.com: ["*"]
    psmdb.percona.com: ["*"]
    pxc.percona.com: ["*"]
    # RabbitMQ
    rabbitmq.com: ["*"]
    # Rook
    ceph.rook.io: ["*"]
    objectbucket.io: ["*"]
    # Strimzi
    kafka.strimzi.io: ["*"]
    # Tekton
    tekton.dev: ["*"]

# The default for these two is on where the Prometheus Operator's CRDs are. Elsewhere the pod gets prometheus.io
# annotations, and the rules go in a ConfigMap. With no labels given, Helm uses those that the cluster's only Prometheus
# selects, such as {release: kube-prometheus-stack}. Argo CD cannot look them up.
serviceMonitor:
  enabled: null
  labels: {}
  interval: 30s
  # A Secret whose key `token` is one of the API's tokens, for Prometheus to send. It is needed once any API token is
  # tied to a cluster or to namespaces.
  tokenSecret: ""
  # For a Prometheus that overrides honorLabels and sets `namespace` itself, as OpenShift's user-workload monitoring
  # does. The audited namespace is then in `exported_namespace`, and the alerts and dashboards are rewritten to use that.
  namespaceEnforced: false
prometheusRule:
  enabled: null
  labels: {}
  # Added to every alert, for routing.
  alertLabels: {}
  # Names of alerts to leave out.
  disabled: []
  # Where a copy of this repository can be read. With it, each alert has a runbook_url.
  runbookBaseUrl: ""

# ConfigMaps for Grafana's dashboard sidecar.
dashboards:
  enabled: true
  # The default is the release's.
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Memory follows the number of live objects; see docs/performance.md.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: "2", memory: 2Gi}

# On OpenShift, which assigns them, set the three IDs to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
