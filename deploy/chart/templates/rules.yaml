{{- define "kubelimbo.ruleGroups" -}}
{{- $options := .Values.prometheusRule }}
{{- $source := include "kubelimbo.queries" (dict "root" . "path" "files/rules.yaml") }}
{{- if not $source }}
{{- fail "prometheusRule.enabled: this copy of the chart has no files/rules.yaml" }}
{{- end }}
{{- range $options.disabled }}
{{- if not (contains (printf "- alert: %s\n" .) $source) }}
{{- fail (printf "prometheusRule.disabled: there is no alert named %s" .) }}
{{- end }}
{{- end -}}
groups:
  {{- range (fromYaml $source).groups }}
  - name: {{ .name }}
    rules:
      {{- range .rules }}
      {{- if .alert }}
      {{- $_ := mergeOverwrite .labels $options.alertLabels }}
      {{- if $options.runbookBaseUrl }}
      {{- $_ := set .annotations "runbook_url" (printf "%s/%s" (trimSuffix "/" $options.runbookBaseUrl) .annotations.runbook) }}
      {{- end }}
      {{- end }}
      {{- if not (has .alert $options.disabled) }}
      {{- list . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
  {{- end }}
{{- end }}

{{- if include "kubelimbo.hasPrometheusRule" . }}
{{- $labels := include "kubelimbo.selectedLabels" (dict "root" . "given" .Values.prometheusRule.labels "selector" "ruleSelector") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "" "labels" $labels) | nindent 2 }}
spec:
  {{- include "kubelimbo.ruleGroups" . | nindent 2 }}
{{- else if not (kindIs "bool" .Values.prometheusRule.enabled) }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-rules" "labels" .Values.prometheusRule.labels) | nindent 2 }}
data:
  kubelimbo.yaml: |
    {{- include "kubelimbo.ruleGroups" . | nindent 4 }}
{{- end }}
