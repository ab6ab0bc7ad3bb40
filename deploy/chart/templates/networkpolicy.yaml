{{- if (.Values.networkPolicy).enabled }}
{{- $policy := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kubelimbo.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{protocol: TCP, port: 8080}]
      {{- with $policy.httpFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if include "kubelimbo.hasWebhook" . }}
    - ports: [{protocol: TCP, port: 8443}]
      {{- with $policy.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
