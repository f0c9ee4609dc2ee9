{{- if .Values.monitoring.enabled }}
{{- $secret := required "Set monitoring.keySecret to a Secret whose entry `key` holds a key with the role metrics." .Values.monitoring.keySecret }}
{{- $labels := merge (include "zajil.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "zajil.name" . }}
  labels: {{ toJson $labels }}
spec:
  # The alerts expect the job `zajil`, which is this label's value.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "zajil.selector" . | nindent 6 }}
      app.kubernetes.io/component: pods
  endpoints:
    - port: http
      authorization: {credentials: {name: {{ quote $secret }}, key: key}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "zajil.name" . }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
