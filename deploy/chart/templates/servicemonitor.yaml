{{- if include "kubelimbo.hasServiceMonitor" . }}
{{- $labels := include "kubelimbo.selectedLabels" (dict "root" . "given" .Values.serviceMonitor.labels "selector" "serviceMonitorSelector") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "" "labels" $labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "kubelimbo.selector" . | nindent 6 }}
      app.kubernetes.io/component: api
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with .Values.serviceMonitor.tokenSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
      {{- if not .Values.serviceMonitor.namespaceEnforced }}
      # `namespace` and `cluster` describe what was audited, not this pod.
      honorLabels: true
      # Or a finding about a cluster-scoped object would get the pod's namespace.
      relabelings:
        - {action: labeldrop, regex: namespace}
      {{- end }}
{{- end }}
