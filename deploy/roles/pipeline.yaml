# An account for a pipeline that runs `kubelimbo preflight` or `scan`. Apply scan.yaml too, and get a token with:
#
#   kubectl -n kubelimbo-pipeline create token preflight
#
# It only reads, so it cannot use --dry-run=server, which takes permission to delete. It cannot read Secrets, so
# the verdict on a whole namespace is at best `unknown`; gate that with --fail-on blocked,harmful.
apiVersion: v1
kind: Namespace
metadata:
  name: kubelimbo-pipeline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: preflight
  namespace: kubelimbo-pipeline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubelimbo-pipeline
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubelimbo-scan}
subjects:
  - {kind: ServiceAccount, namespace: kubelimbo-pipeline, name: preflight}
