apiVersion: v1
kind: Service
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-api" "labels" (dict "app.kubernetes.io/component" "api")) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "kubelimbo.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if include "kubelimbo.hasWebhook" . }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "" "annotations" .Values.service.annotations) | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  {{- if eq .Values.service.type "LoadBalancer" }}
  # kubelimbo tells API servers apart by their addresses.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "kubelimbo.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 8443
      targetPort: webhook
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
