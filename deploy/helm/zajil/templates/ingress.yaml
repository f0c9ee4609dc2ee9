{{- if .Values.ingress.enabled }}
{{- $host := required "Set ingress.host, such as hooks.example.com." .Values.ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "zajil.name" . }}
  labels: {{- include "zajil.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: {{ (urlParse (include "zajil.publicUrl" .)).path | default "/" | quote }}
            pathType: Prefix
            backend: {service: {name: {{ include "zajil.name" . }}, port: {name: http}}}
{{- end }}
