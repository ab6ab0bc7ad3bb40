{{- $name := include "kubelimbo.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "" "annotations" (.Values.serviceAccount).annotations) | nindent 2 }}
{{- if include "kubelimbo.lists" . }}
{{- $role := printf "%s:%s" .Release.Namespace $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  labels:
    {{- include "kubelimbo.labels" . | nindent 4 }}
rules:
  {{- range $group, $resources := .Values.listing.resources }}
  {{- with $resources }}
  - apiGroups: [{{ eq $group "core" | ternary "" $group | quote }}]
    resources: {{ toJson . }}
    verbs: [get, list, watch]
  {{- end }}
  {{- end }}
  {{- with .Values.listing.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- $bindings := dict $role $role }}
{{- if include "kubelimbo.switch" (list .Values.listing.viewRole true) }}
{{- $bindings = set $bindings (print $role ":view") "view" }}
{{- end }}
{{- range $binding, $granted := $bindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $binding }}
  labels:
    {{- include "kubelimbo.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $granted }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ $name }}}
{{- end }}
{{- end }}
