{{- $name := include "kubelimbo.name" . }}
{{- $hasWebhook := include "kubelimbo.hasWebhook" . }}
{{- if (include "kubelimbo.apiToken" . | fromYaml).isIssued }}
# Kubernetes fills in the page's token, so that no render has to invent one. Its account has no role, and no pod.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-page") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  {{- $account := dict "kubernetes.io/service-account.name" (print $name "-page") }}
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-page" "annotations" $account) | nindent 2 }}
type: kubernetes.io/service-account-token
{{- end }}

{{- /* The API servers hold copies of the token and the authority, so nothing may change or remove them. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" }}
{{- $tokens := (lookup "v1" "Secret" .Release.Namespace (print $name "-tokens")).data | default dict }}
{{- if and (or $hasWebhook $tokens) (not .Values.tokens.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-tokens" "annotations" $keep) | nindent 2 }}
data:
  {{- merge $tokens (dict "webhook" (randAlphaNum 40 | b64enc)) | toYaml | nindent 2 }}
{{- end }}
{{- if and $hasWebhook (not .Values.tls.existingSecret) }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (print $name "-tls")).data }}
{{- if not $data }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $authority := genCA "kubelimbo authority" 3650 }}
{{- $leaf := genSignedCert "kubelimbo" nil (list $host) 3650 $authority }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-tls" "annotations" $keep) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
