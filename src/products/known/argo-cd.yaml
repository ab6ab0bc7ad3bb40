name: Argo CD
deploymentTools: [argocd]
shortNames: {app: applications}
hooks: {argocd.argoproj.io/hook: "*Delete*"}
# A tracking id is APPLICATION:GROUP/KIND:NAMESPACE/NAME.
ownerAnnotations: [argocd.argoproj.io/tracking-id]
deployers:
  - resource: applications.argoproj.io
    inventory: {list: status.resources, wave: syncWave, waveAnnotation: argocd.argoproj.io/sync-wave}
    targetNamespace: spec.destination.namespace
    localIf: {spec.destination.server: ["", "*//kubernetes.default*"], spec.destination.name: ["", in-cluster]}
    leavesAllIf:
      - {spec.syncPolicy.syncOptions: [Delete=false]}
    keeps: {argocd.argoproj.io/sync-options: Delete=false, helm.sh/resource-policy: keep}
    confirms: {argocd.argoproj.io/sync-options: Delete=confirm}
    neverDeletes: [customresourcedefinitions.apiextensions.k8s.io]
    onlyWithFinalizer: "resources-finalizer.argocd.argoproj.io*"
    backgroundWithFinalizer: resources-finalizer.argocd.argoproj.io/background
    hookFinalizer: "p*-delete-finalizer.argocd.argoproj.io*"
    lastHookFinalizer: "post-delete-finalizer.argocd.argoproj.io*"
references:
  - {from: applications.argoproj.io, field: spec.project, to: appprojects}
requisites:
  - {role: own, from: applications.argoproj.io, field: spec.project, kind: AppProject}
holds:
  - kind: confirmation
    resource: applications.argoproj.io
    when: {spec.syncPolicy.syncOptions: [Delete=confirm]}
    says: has the sync option Delete=confirm
finalizers:
  - name: resources-finalizer.argocd.argoproj.io
    controller: Argo CD's application controller
    users: ["*argo*application-controller*", "*gitops*application-controller*"]
    programs: ["argocd-application-controller"]
    leaks: Applications that have lost their project, and so can be neither synced nor deleted
    resources: [appprojects.argoproj.io]
    addedBy: the project's manifest
    inUse: true
    source: https://github.com/argoproj/argo-cd/blob/HEAD/controller/appcontroller.go
  - name: "resources-finalizer.argocd.argoproj.io*"
    controller: Argo CD's application controller
    users: ["*argo*application-controller*", "*gitops*application-controller*"]
    programs: ["argocd-application-controller"]
    leaks: every resource that the Application deployed
    addedBy: the Application's manifest, its ApplicationSet, or Argo CD's server on a cascading delete
    source: https://github.com/argoproj/argo-cd/blob/HEAD/pkg/apis/application/v1alpha1/application_defaults.go
  - name: "p*-delete-finalizer.argocd.argoproj.io*"
    controller: Argo CD's application controller
    users: ["*argo*application-controller*", "*gitops*application-controller*"]
    programs: ["argocd-application-controller"]
    leaks: whatever the Application's delete hooks were meant to clean up
    source: https://github.com/argoproj/argo-cd/blob/HEAD/pkg/apis/application/v1alpha1/application_defaults.go
  - name: argocd.argoproj.io/hook-finalizer
    controller: Argo CD's application controller
    users: ["*argo*application-controller*", "*gitops*application-controller*"]
    programs: ["argocd-application-controller"]
    leaks: nothing, but a sync that is still running never learns how this hook ended
    source: https://github.com/argoproj/gitops-engine/blob/HEAD/pkg/sync/hook/hook.go
