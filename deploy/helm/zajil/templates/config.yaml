apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "zajil.name" . }}
  labels: {{- include "zajil.labels" . | nindent 4 }}
data:
  zajil.toml: {{ toJson .Values.config }}
