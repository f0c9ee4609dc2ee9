apiVersion: v1
kind: Service
metadata:
  name: {{ include "zajil.name" . }}
  labels: {{- include "zajil.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "zajil.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ ternary "all" "api" (eq .Values.database "sqlite") }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# Every server, for Prometheus: workers have metrics too, and so does a pod that is not ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "zajil.name" . }}-pods
  labels:
    {{- include "zajil.labels" . | nindent 4 }}
    app.kubernetes.io/component: pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "zajil.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8700, targetPort: http}
