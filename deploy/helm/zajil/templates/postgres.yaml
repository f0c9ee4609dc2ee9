{{- if eq .Values.database "postgres" }}
{{- $_ := required "On PostgreSQL, set existingSecret to a Secret with ZAJIL_DATABASE_URL, ZAJIL_MASTER_KEY and ZAJIL_OPERATOR_KEY." .Values.existingSecret }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "zajil.name" . }}-migrate
  labels: {{- include "zajil.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template: {{- include "zajil.pod" (dict "root" . "role" "migrate") | nindent 4 }}
{{- range $role := list "api" "worker" }}
{{- $name := printf "%s-%s" (include "zajil.name" $) $role }}
{{- $own := get $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "zajil.labels" $ | nindent 4 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels:
      {{- include "zajil.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template: {{- include "zajil.pod" (dict "root" $ "role" $role) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "zajil.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "zajil.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- if $own.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "zajil.labels" $ | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}}
{{- end }}
{{- end }}
{{- end }}
