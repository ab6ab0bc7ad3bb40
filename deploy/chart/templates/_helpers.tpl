{{/* Short enough for a StatefulSet's revision label, and for the suffixes of the other objects. */}}
{{- define "kubelimbo.name" -}}
{{- ternary .Release.Name (print .Release.Name "-kubelimbo") (contains "kubelimbo" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "kubelimbo.selector" -}}
app.kubernetes.io/name: kubelimbo
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kubelimbo.labels" -}}
{{ include "kubelimbo.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root, a suffix for the name, and optionally a namespace, more labels and annotations. */}}
{{- define "kubelimbo.metadata" -}}
name: {{ include "kubelimbo.name" .root }}{{ .suffix }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels:
  {{- range $key, $value := merge (dict) (.labels | default dict) (include "kubelimbo.labels" .root | fromYaml) }}
  {{ $key }}: {{ $value | quote }}
  {{- end }}
{{- with .annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The Secrets that the pod mounts whole, by volume. */}}
{{- define "kubelimbo.secrets" -}}
{{- $name := include "kubelimbo.name" . }}
{{- if include "kubelimbo.hasWebhook" . }}
tokens: {{ .Values.tokens.existingSecret | default (print $name "-tokens") | quote }}
tls: {{ .Values.tls.existingSecret | default (print $name "-tls") | quote }}
{{- end }}
{{- with .Values.listing.kubeconfigSecret }}
kubeconfigs: {{ quote . }}
{{- end }}
{{- with .Values.kafka.tls.caSecret }}
kafka-ca: {{ quote . }}
{{- end }}
{{- with .Values.kafka.sasl.passwordSecret }}
kafka-sasl: {{ quote . }}
{{- end }}
{{- end }}

{{- /*
The text of `path`, which holds queries. Where Prometheus enforces `namespace`, each use of that word as a label is
renamed: in a matcher, in a list of labels, in a template, and as a table's column. Prose and variables keep it.
*/}}
{{- define "kubelimbo.queries" -}}
{{- $text := .root.Files.Get .path }}
{{- if .root.Values.serviceMonitor.namespaceEnforced }}
{{- $text = regexReplaceAll `\bnamespace(=~|=%|!=)` $text "exported_namespace${1}" }}
{{- $text = regexReplaceAll `((?:\bby|\bon) \((?:\w+, )*|\}, )namespace([,)])` $text "${1}exported_namespace${2}" }}
{{- $text = regexReplaceAll `(abels\.|\{\{)namespace\b` $text "${1}exported_namespace" }}
{{- $text = replace `"namespace":` `"exported_namespace":` $text }}
{{- $text = replace `"namespace", "$1"` `"exported_namespace", "$1"` $text }}
{{- end }}
{{- $text }}
{{- end }}
