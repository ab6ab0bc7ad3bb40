{{- /* Only what needs a token is routed. /metrics needs none, and names namespaces and objects. */}}
{{- $service := print (include "kubelimbo.name" .) "-page" }}
{{- if include "kubelimbo.isPublished" . }}
# The other Service is headless, which some gateways do not take.
apiVersion: v1
kind: Service
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "-page") | nindent 2 }}
spec:
  selector:
    {{- include "kubelimbo.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
{{- if (.Values.ingress).enabled }}
{{- $ingress := .Values.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "" "annotations" $ingress.annotations) | nindent 2 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - {path: /, pathType: Exact, backend: {service: {name: {{ $service }}, port: {name: http}}}}
          - {path: /api, pathType: Prefix, backend: {service: {name: {{ $service }}, port: {name: http}}}}
{{- end }}
{{- if (.Values.httpRoute).enabled }}
{{- $route := .Values.httpRoute }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "" "annotations" $route.annotations) | nindent 2 }}
spec:
  parentRefs: {{ toJson $route.parentRefs }}
  hostnames: [{{ quote $route.host }}]
  rules:
    - matches:
        - path: {type: Exact, value: /}
        - path: {type: PathPrefix, value: /api}
      # The defaults are spelled out, or Argo CD would show a difference.
      backendRefs:
        - {group: "", kind: Service, name: {{ $service }}, port: 8080, weight: 1}
{{- end }}
