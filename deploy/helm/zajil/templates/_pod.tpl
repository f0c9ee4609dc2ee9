{{- /* The template of every pod. It takes `root`, and a `role`: all, api, worker or migrate. */ -}}
{{- define "zajil.pod" -}}
{{- $values := .root.Values -}}
{{- $serves := ne .role "migrate" -}}
{{- $delay := ternary (int $values.api.shutdownDelaySeconds) 0 (eq .role "api") -}}
metadata:
  labels:
    {{- include "zajil.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .role }}
  annotations:
    # Zajil reads zajil.toml when it starts, so a change to it must replace the pods.
    checksum/config: {{ sha256sum $values.config | quote }}
    {{- with $values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- if not $serves }}
  restartPolicy: Never
  {{- end }}
  terminationGracePeriodSeconds: {{ add $delay 30 }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    # Otherwise every start would open the keys' files to the group again.
    fsGroupChangePolicy: OnRootMismatch
    {{- with $values.podSecurityContext }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- range $field, $value := pick $values "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
  {{- if $value }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if has .role (list "api" "worker") }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "zajil.selector" .root | nindent 10 }}
          app.kubernetes.io/component: {{ .role }}
  {{- end }}
  containers:
    - name: zajil
      image: {{ printf "%s:%s" $values.image.repository (default .root.Chart.AppVersion $values.image.tag) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: [{{ ternary "serve" "migrate" $serves }}]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      resources: {{ toJson $values.resources }}
      {{- with $values.existingSecret }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      env:
        {{- $own := dict "ZAJIL_SHUTDOWN_DELAY_SECONDS" $delay "ZAJIL_MIGRATE" (eq .role "all") }}
        {{- if $serves }}{{ $_ := set $own "ZAJIL_ROLE" .role }}{{ end }}
        {{- with include "zajil.publicUrl" .root }}{{ $_ := set $own "ZAJIL_PUBLIC_URL" . }}{{ end }}
        {{- range $name, $value := $values.env }}
        {{- if or (hasKey $own $name) (has $name (list "ZAJIL_PORT" "ZAJIL_DATA_DIR")) }}
        {{- fail (printf "env.%s: The chart decides this one. Remove it." $name) }}
        {{- end }}
        {{- $_ := set $own $name $value }}
        {{- end }}
        {{- range $name, $value := $own }}
        - name: {{ quote $name }}
          value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
        {{- end }}
      {{- if $serves }}
      workingDir: /etc/zajil
      ports:
        - {name: http, containerPort: 8700}
      # On SQLite a new release migrates before it listens, at about a minute for each million deliveries.
      startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: {{ ternary 3600 90 (eq .role "all") }}}
      livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
      readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
      {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $serves }}
        - {name: config, mountPath: /etc/zajil, readOnly: true}
        {{- end }}
        {{- if eq .role "all" }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $serves }}
    - {name: config, configMap: {name: {{ include "zajil.name" .root }}}}
    {{- end }}
    {{- with $values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}
