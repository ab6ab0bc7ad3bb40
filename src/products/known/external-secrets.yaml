name: External Secrets
references:
  - from: pushsecrets.external-secrets.io
    field: spec.secretStoreRefs.name
    to: secretstores
    when: {spec.deletionPolicy: [Delete], spec.secretStoreRefs.kind: ["", SecretStore]}
  - from: pushsecrets.external-secrets.io
    field: spec.secretStoreRefs.name
    to: clustersecretstores
    clusterScoped: true
    when: {spec.deletionPolicy: [Delete], spec.secretStoreRefs.kind: [ClusterSecretStore]}
  - from: clusterexternalsecrets.external-secrets.io
    field: status.provisionedNamespaces
    to: namespaces
    clusterScoped: true
finalizers:
  - name: pushsecret.externalsecrets.io/finalizer
    controller: the External Secrets Operator
    users: ["system:serviceaccount:*:external-secrets"]
    programs: ["external-secrets"]
    leaks: the secrets that it pushed to the provider
    needsCredentials: true
    source: https://github.com/external-secrets/external-secrets/blob/HEAD/pkg/controllers/pushsecret/pushsecret_controller.go
  - name: secretstore.externalsecrets.io/finalizer
    controller: the External Secrets Operator
    users: ["system:serviceaccount:*:external-secrets"]
    programs: ["external-secrets"]
    leaks: PushSecrets that can no longer delete what they pushed
    inUse: true
    onlyWhileUsed: true
    source: https://github.com/external-secrets/external-secrets/blob/HEAD/pkg/controllers/secretstore/common.go
  - name: externalsecrets.external-secrets.io/clusterexternalsecret-cleanup
    controller: the External Secrets Operator
    users: ["system:serviceaccount:*:external-secrets"]
    programs: ["external-secrets"]
    leaks: its finalizer on each namespace that it served, which then cannot be deleted
    source: https://github.com/external-secrets/external-secrets/blob/HEAD/pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
  - name: externalsecrets.external-secrets.io/externalsecret-cleanup
    controller: the External Secrets Operator
    users: ["system:serviceaccount:*:external-secrets"]
    programs: ["external-secrets"]
    leaks: usually nothing, since the garbage collector deletes a Secret that it owns
    source: https://github.com/external-secrets/external-secrets/blob/HEAD/pkg/controllers/externalsecret/externalsecret_controller.go
  - name: "externalsecrets.external-secrets.io/ces-*"
    controller: the External Secrets Operator
    users: ["system:serviceaccount:*:external-secrets"]
    programs: ["external-secrets"]
    leaks: nothing, since its ExternalSecret goes with the namespace
    onBehalfOf: clusterexternalsecrets.external-secrets.io
    source: https://github.com/external-secrets/external-secrets/blob/HEAD/pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
