{{- with .Values.dashboards }}
{{- if .enabled }}
{{- if not ($.Files.Glob "files/*.json") }}
{{- fail "dashboards.enabled: this copy of the chart has no files/*.json" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubelimbo.metadata" (dict "root" $ "suffix" "-dashboards" "namespace" .namespace "labels" .labels "annotations" .annotations) | nindent 2 }}
data:
  {{- range $path, $_ := $.Files.Glob "files/*.json" }}
  {{- /* The sidecar writes every key to one folder, so the names must not be common ones. */}}
  kubelimbo-{{ base $path }}: {{ include "kubelimbo.queries" (dict "root" $ "path" $path) | fromJson | toJson | quote }}
  {{- end }}
{{- end }}
{{- end }}
