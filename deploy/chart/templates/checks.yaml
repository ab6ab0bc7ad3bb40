{{- /* Values that would start a pod that cannot do its job. This renders nothing. */}}
{{- $kafka := .Values.kafka }}
{{- $hasWebhook := include "kubelimbo.hasWebhook" . }}
{{- if not .Values.clusterName }}
{{- fail "set clusterName: it is the cluster label of every metric and alert" }}
{{- end }}
{{- $follows := contains "--follow" (toJson .Values.extraArgs) }}
{{- if not (or $hasWebhook $kafka.brokers (include "kubelimbo.lists" .) .Values.listing.kubeconfigSecret $follows) }}
{{- fail "there is no source of events: turn listing.enabled or webhook.enabled on, or set kafka.brokers" }}
{{- end }}
{{- if ne (empty $kafka.brokers) (empty $kafka.topics) }}
{{- fail "set kafka.brokers and kafka.topics together" }}
{{- end }}
{{- $sasl := list $kafka.sasl.mechanism $kafka.sasl.username $kafka.sasl.passwordSecret | compact | len }}
{{- if has $sasl (list 1 2) }}
{{- fail "set kafka.sasl.mechanism, username and passwordSecret together" }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not $kafka.stateTopic) }}
{{- fail "replicas above 1 need Kafka with kafka.stateTopic: otherwise each would see only part of a cluster" }}
{{- end }}
{{- if and $kafka.stateTopic $hasWebhook }}
{{- fail "kafka.stateTopic needs kafka.brokers, and no webhook: a cluster's state must follow its partition" }}
{{- end }}
{{- if and .Values.listing.viewRole (not (include "kubelimbo.lists" .)) }}
{{- fail "listing.viewRole needs listing.enabled: the role is for the cluster that the pod runs in" }}
{{- end }}
{{- range $group, $resources := .Values.listing.resources }}
{{- if or (contains "*" $group) (and (has $group (list "core" "")) (regexMatch "secrets|[*]" (toJson $resources))) }}
{{- fail "listing.resources cannot have the group *, or secrets or * under core: kubelimbo never needs a Secret" }}
{{- end }}
{{- end }}
{{- range .Values.listing.extraRules }}
{{- if or (has "*" .apiGroups) (and (has "" .apiGroups) (regexMatch "secrets|[*]" (toJson .resources))) }}
{{- fail "listing.extraRules cannot have the group *, or secrets or * in the core group: kubelimbo never needs a Secret" }}
{{- end }}
{{- end }}
{{- if and (.Values.ingress).enabled (not .Values.ingress.host) }}
{{- fail "set ingress.host: alerts link to it" }}
{{- end }}
{{- if and (.Values.httpRoute).enabled (not (and .Values.httpRoute.host .Values.httpRoute.parentRefs)) }}
{{- fail "set httpRoute.host and httpRoute.parentRefs" }}
{{- end }}
{{- if and (include "kubelimbo.isPublished" .) (gt (int .Values.replicas) 1) }}
{{- fail "ingress and httpRoute need one replica: each of several shows only its own clusters" }}
{{- end }}
{{- if and $hasWebhook (not (and .Values.tls.existingSecret .Values.tokens.existingSecret)) (not (include "kubelimbo.seesCluster" .)) }}
{{- fail "the webhook needs tls.existingSecret and tokens.existingSecret where Helm cannot see the cluster, as under Argo CD, or each render would replace what the API servers hold. deploy/api-server/webhook-secrets makes both. For a preview, use --dry-run=server" }}
{{- end }}
