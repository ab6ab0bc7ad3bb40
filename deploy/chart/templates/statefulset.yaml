{{- $name := include "kubelimbo.name" . }}
{{- $secrets := include "kubelimbo.secrets" . | fromYaml }}
{{- $apiToken := include "kubelimbo.apiToken" . | fromYaml }}
{{- $hasClaim := include "kubelimbo.hasClaim" . }}
{{- $annotations := dict "checksum/config" (toYaml .Values.config | sha256sum) }}
{{- if not (or (kindIs "bool" .Values.serviceMonitor.enabled) (include "kubelimbo.hasServiceMonitor" .)) }}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") }}
{{- end }}
{{- $variables := list }}
{{- range .Values.extraEnv }}
{{- $variables = append $variables .name }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "kubelimbo.metadata" (dict "root" . "suffix" "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-api
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "kubelimbo.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "kubelimbo.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict) .Values.podAnnotations $annotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ include "kubelimbo.lists" . | default "false" }}
      # They would be KUBELIMBO_* variables, which are read as flags.
      enableServiceLinks: false
      # To answer the batches under way, and then write a snapshot.
      terminationGracePeriodSeconds: 60
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: kubelimbo
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- concat (include "kubelimbo.arguments" . | splitList "\n") .Values.extraArgs | toYaml | nindent 12 }}
          env:
            # For `kubelimbo explain` and `kubelimbo dismiss` under kubectl exec.
            - {name: KUBELIMBO_SERVER, value: "http://127.0.0.1:8080"}
            - {name: KUBELIMBO_TOKEN_FILE, value: /etc/kubelimbo/api/token}
            {{- if not (has "KUBELIMBO_EXTERNAL_URL" $variables) }}
            - {name: KUBELIMBO_EXTERNAL_URL, value: {{ include "kubelimbo.externalUrl" . | quote }}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            {{- if include "kubelimbo.hasWebhook" . }}
            - {name: webhook, containerPort: 8443}
            {{- end }}
          # The port opens only once the journal has been replayed.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/kubelimbo}
            - {name: api, mountPath: /etc/kubelimbo/api, readOnly: true}
            {{- range $volume, $_ := $secrets }}
            - {name: {{ $volume }}, mountPath: /etc/kubelimbo/{{ $volume }}, readOnly: true}
            {{- end }}
            {{- if .Values.config }}
            - {name: config, mountPath: /etc/kubelimbo/config, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: api
          secret:
            secretName: {{ quote $apiToken.name }}
            items: [{key: {{ $apiToken.key }}, path: token}]
        {{- range $volume, $secret := $secrets }}
        - name: {{ $volume }}
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
        {{- if .Values.config }}
        - name: config
          configMap: {name: {{ $name }}}
        {{- end }}
        {{- if not $hasClaim }}
        - name: state
          emptyDir: {sizeLimit: {{ .Values.persistence.size }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- if $hasClaim }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
