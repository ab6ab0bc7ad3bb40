name: Flux
deploymentTools: [kustomize-controller]
shortNames: {hr: helmreleases}
# A chart's object may have the labels of both kinds. The HelmRelease deletes it then, so that comes first.
deployers:
  - resource: helmreleases.helm.toolkit.fluxcd.io
    labels: {name: helm.toolkit.fluxcd.io/name, namespace: helm.toolkit.fluxcd.io/namespace}
    targetNamespace: spec.targetNamespace
    serviceAccount: spec.serviceAccountName
    chart: [spec.chartRef.name, spec.chart.spec.chart]
    localIf: {spec.kubeConfig: [""]}
    leavesAllIf:
      - {spec.suspend: ["true"]}
    waitsIf: {spec.uninstall.disableWait: ["", "false"]}
    keeps: {helm.sh/resource-policy: keep}
  - resource: kustomizations.kustomize.toolkit.fluxcd.io
    labels: {name: kustomize.toolkit.fluxcd.io/name, namespace: kustomize.toolkit.fluxcd.io/namespace}
    appliedIds: status.inventory.entries
    targetNamespace: spec.targetNamespace
    serviceAccount: spec.serviceAccountName
    localIf: {spec.kubeConfig: [""]}
    leavesAllIf:
      - {spec.suspend: ["true"]}
      - {spec.deletionPolicy: [Orphan]}
      - {spec.deletionPolicy: ["", MirrorPrune], spec.prune: ["false"]}
    keeps:
      kustomize.toolkit.fluxcd.io/prune: disabled
      kustomize.toolkit.fluxcd.io/reconcile: disabled
      kustomize.toolkit.fluxcd.io/ssa: ignore
    waitsIf: {spec.deletionPolicy: [WaitForTermination]}
    keepsByLabelToo: true
finalizers:
  - name: finalizers.fluxcd.io
    controller: Flux's source controller
    users: ["*:source-controller", "system:serviceaccount:cozy-fluxcd:flux"]
    programs: ["source-controller"]
    leaks: only the source's artifact in the controller's storage
    resources:
      - buckets.source.toolkit.fluxcd.io
      - gitrepositories.source.toolkit.fluxcd.io
      - helmcharts.source.toolkit.fluxcd.io
      - helmrepositories.source.toolkit.fluxcd.io
      - ocirepositories.source.toolkit.fluxcd.io
    source: https://github.com/fluxcd/source-controller/blob/HEAD/internal/controller/gitrepository_controller.go
  - name: finalizers.fluxcd.io
    controller: Flux
    users:
      - "*:helm-controller"
      - "*:kustomize-controller"
      - "*:source-controller"
      - "system:serviceaccount:flux-system:notification-controller"
      - "*:image-reflector-controller"
      - "*:image-automation-controller"
      - "system:serviceaccount:cozy-fluxcd:flux"
    programs:
      - "helm-controller"
      - "kustomize-controller"
      - "source-controller"
      - "image-reflector-controller"
      - "image-automation-controller"
    leaks: everything that Flux would have uninstalled or pruned for a HelmRelease or a Kustomization
    source: https://github.com/fluxcd/kustomize-controller/blob/HEAD/api/v1/kustomization_types.go
