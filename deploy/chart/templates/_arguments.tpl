{{/* The container's arguments, one a line. */}}
{{- define "kubelimbo.arguments" -}}
serve
--cluster={{ .Values.clusterName }}
--state-dir=/var/lib/kubelimbo
--listen={{ .Values.bindAddress }}:8080
--api-token-file=/etc/kubelimbo/api/token
{{- if include "kubelimbo.hasWebhook" . }}
--webhook-listen={{ .Values.bindAddress }}:8443
--webhook-token-file=/etc/kubelimbo/tokens/webhook
--tls-cert=/etc/kubelimbo/tls/tls.crt
--tls-key=/etc/kubelimbo/tls/tls.key
{{- end }}
{{- if include "kubelimbo.lists" . }}
--in-cluster
{{- end }}
{{- if .Values.listing.kubeconfigSecret }}
--kubeconfig-dir=/etc/kubelimbo/kubeconfigs
{{- end }}
{{- if .Values.config }}
--config=/etc/kubelimbo/config/config.yaml
{{- end }}
{{- if .Values.kafka.brokers }}{{ include "kubelimbo.kafkaArguments" .Values.kafka }}{{ end }}
{{- end }}

{{- define "kubelimbo.kafkaArguments" }}
--kafka-brokers={{ join "," .brokers }}
--kafka-group={{ .group }}
{{- range .topics }}
--kafka-topic={{ . }}
{{- end }}
{{- with .clusterFrom }}
--kafka-cluster-from={{ . }}
{{- end }}
{{- with .stateTopic }}
--kafka-state-topic={{ . }}
{{- end }}
{{- if or .tls.enabled .tls.caSecret }}
--kafka-tls
{{- end }}
{{- if .tls.caSecret }}
--kafka-ca=/etc/kubelimbo/kafka-ca/ca.crt
{{- end }}
{{- if .sasl.mechanism }}
--kafka-sasl-mechanism={{ .sasl.mechanism }}
--kafka-username={{ .sasl.username }}
--kafka-password-file=/etc/kubelimbo/kafka-sasl/password
{{- end }}
{{- end }}
