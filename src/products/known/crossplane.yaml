name: Crossplane
# Managed resources name their configuration in this way, whatever their provider.
references:
  - field: spec.providerConfigRef.name
    to: clusterproviderconfigs
    clusterScoped: true
    when: {spec.providerConfigRef.kind: [ClusterProviderConfig]}
  - field: spec.providerConfigRef.name
    to: providerconfigs
    when: {spec.providerConfigRef.kind: ["", ProviderConfig]}
holds:
  - kind: pause
    resource: "*"
    when: {metadata.finalizers: ["*.crossplane.io"]}
    annotation: crossplane.io/paused
    value: "true"
    says: is paused by
  # An empty list of management policies pauses it too.
  - kind: pause
    resource: "*"
    when: {metadata.finalizers: ["*.crossplane.io"], status.conditions.reason: [ReconcilePaused]}
    says: has the condition ReconcilePaused
finalizers:
  - name: finalizer.managedresource.crossplane.io
    controller: its Crossplane provider
    users: ["system:serviceaccount:*crossplane*:*provider-*", "system:serviceaccount:upbound-system:*provider-*"]
    leaks: the external resource that it manages, unless its policies would orphan that anyway
    needsCredentials: true
    source: https://github.com/crossplane/crossplane-runtime/blob/HEAD/pkg/reconciler/managed/reconciler.go
  - name: in-use.crossplane.io
    controller: its Crossplane provider
    users: ["system:serviceaccount:*crossplane*:*provider-*", "system:serviceaccount:upbound-system:*provider-*"]
    leaks: managed resources that have lost their ProviderConfig, and so cannot be deleted
    inUse: true
    source: https://github.com/crossplane/crossplane-runtime/blob/HEAD/pkg/reconciler/providerconfig/reconciler.go
  - name: composite.apiextensions.crossplane.io
    controller: Crossplane
    users: ["*:crossplane"]
    programs: ["crossplane"]
    leaks: usually nothing, since the garbage collector deletes what it composed
    source: https://github.com/crossplane/crossplane/blob/HEAD/internal/controller/apiextensions/composite/reconciler.go
  - name: finalizer.apiextensions.crossplane.io
    controller: Crossplane
    users: ["*:crossplane"]
    programs: ["crossplane"]
    leaks: the claim's composite, with everything that it composed
    source: https://github.com/crossplane/crossplane/blob/HEAD/internal/controller/apiextensions/claim/reconciler.go
  - name: defined.apiextensions.crossplane.io
    controller: Crossplane
    users: ["*:crossplane"]
    programs: ["crossplane"]
    leaks: composites that nothing reconciles, and a CRD that waits for them
    source: https://github.com/crossplane/crossplane/blob/HEAD/internal/controller/apiextensions/definition/reconciler.go
  - name: offered.apiextensions.crossplane.io
    controller: Crossplane
    users: ["*:crossplane"]
    programs: ["crossplane"]
    leaks: claims that nothing reconciles, and a CRD that waits for them
    source: https://github.com/crossplane/crossplane/blob/HEAD/internal/controller/apiextensions/offered/reconciler.go
  - name: revision.pkg.crossplane.io
    controller: Crossplane
    users: ["*:crossplane"]
    programs: ["crossplane"]
    leaks: the package's entry in the dependency Lock
    source: https://github.com/crossplane/crossplane/blob/HEAD/internal/controller/pkg/revision/reconciler.go
  - name: usage.apiextensions.crossplane.io
    controller: Crossplane
    users: ["*:crossplane"]
    programs: ["crossplane"]
    leaks: the in-use label on the resource that it protects, and any refused delete that it would have retried
    source: https://github.com/crossplane/crossplane/blob/HEAD/internal/controller/protection/usage/reconciler.go
