{{- /*
What the chart decides where a value is null. Each gives "true" or nothing, unless it says otherwise.

`lookup` finds nothing under `helm template` and Argo CD, so no choice may need it. `helm upgrade --reuse-values` leaves
out values that an older chart lacked, which is why some are read as `(.Values.a).b`.
*/}}

{{/* Takes a value and its default. */}}
{{- define "kubelimbo.switch" -}}
{{- if kindIs "bool" (first .) | ternary (first .) (last .) }}true{{ end }}
{{- end }}

{{/* With a cluster, even an empty list has a kind. */}}
{{- define "kubelimbo.seesCluster" -}}
{{- if lookup "v1" "Service" .Release.Namespace "" }}true{{ end }}
{{- end }}

{{- define "kubelimbo.lists" -}}
{{- include "kubelimbo.switch" (list .Values.listing.enabled (not .Values.kafka.brokers)) }}
{{- end }}

{{/* API servers may be sending to a webhook that has a certificate, so an upgrade leaves it on. */}}
{{- define "kubelimbo.hasWebhook" -}}
{{- $certificate := or .Values.tls.existingSecret (lookup "v1" "Secret" .Release.Namespace (print (include "kubelimbo.name" .) "-tls")) }}
{{- $address := or .Values.service.clusterIP (ne .Values.service.type "ClusterIP") }}
{{- $isWanted := or $certificate $address (not (include "kubelimbo.lists" .)) }}
{{- include "kubelimbo.switch" (list .Values.webhook.enabled (and (not .Values.kafka.brokers) $isWanted)) }}
{{- end }}

{{- /*
With no default StorageClass a claim would wait for ever. A StatefulSet's claims cannot change, so it keeps what it has.
Whoever installs no ClusterRole may have no right to list StorageClasses.
*/}}
{{- define "kubelimbo.hasClaim" -}}
{{- $default := true }}
{{- $installed := lookup "apps/v1" "StatefulSet" .Release.Namespace (include "kubelimbo.name" .) }}
{{- if or .Values.persistence.storageClass (kindIs "bool" .Values.persistence.enabled) }}
{{- else if $installed }}
{{- $default = $installed.spec.volumeClaimTemplates }}
{{- else if and (include "kubelimbo.lists" .) (include "kubelimbo.seesCluster" .) }}
{{- $default = false }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- $marks := pick (.metadata.annotations | default dict) "storageclass.kubernetes.io/is-default-class" "storageclass.beta.kubernetes.io/is-default-class" }}
{{- $default = or $default (has "true" (values $marks)) }}
{{- end }}
{{- end }}
{{- include "kubelimbo.switch" (list .Values.persistence.enabled $default) }}
{{- end }}

{{- define "kubelimbo.hasServiceMonitor" -}}
{{- include "kubelimbo.switch" (list .Values.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor")) }}
{{- end }}

{{- define "kubelimbo.hasPrometheusRule" -}}
{{- include "kubelimbo.switch" (list .Values.prometheusRule.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule")) }}
{{- end }}

{{/* Takes the root, the given labels and a selector's field. Gives those labels, or else what the only Prometheus selects. */}}
{{- define "kubelimbo.selectedLabels" -}}
{{- $labels := .given }}
{{- if and (not $labels) (include "kubelimbo.lists" .root) (.root.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus") }}
{{- $servers := (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items | default list }}
{{- if eq (len $servers) 1 }}
{{- $labels = dig "spec" .selector "matchLabels" dict (first $servers) }}
{{- end }}
{{- end }}
{{- toYaml ($labels | default dict) }}
{{- end }}

{{/* Gives the `name` and the `key` of the Secret with the API's tokens, and `isIssued` if Kubernetes fills it in. */}}
{{- define "kubelimbo.apiToken" -}}
{{- $name := include "kubelimbo.name" . }}
{{- if .Values.tokens.existingSecret }}
{{- dict "name" .Values.tokens.existingSecret "key" "api" | toYaml }}
{{- else if ((lookup "v1" "Secret" .Release.Namespace (print $name "-tokens")).data).api }}
{{- dict "name" (print $name "-tokens") "key" "api" | toYaml }}
{{- else }}
{{- dict "name" (print $name "-page") "key" "token" "isIssued" true | toYaml }}
{{- end }}
{{- end }}

{{- define "kubelimbo.isPublished" -}}
{{- if or (.Values.ingress).enabled (.Values.httpRoute).enabled }}true{{ end }}
{{- end }}

{{/* Gives the address that alerts link to. */}}
{{- define "kubelimbo.externalUrl" -}}
{{- if .Values.externalUrl }}
{{- .Values.externalUrl }}
{{- else if (.Values.ingress).enabled }}
{{- empty .Values.ingress.tlsSecret | ternary "http" "https" }}://{{ .Values.ingress.host }}
{{- else if (.Values.httpRoute).enabled -}}
https://{{ .Values.httpRoute.host }}
{{- else -}}
http://{{ include "kubelimbo.name" . }}-api.{{ .Release.Namespace }}.svc:8080
{{- end }}
{{- end }}
