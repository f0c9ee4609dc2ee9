{{- /* Short enough for a StatefulSet, whose name goes into a label together with a hash. */ -}}
{{- define "zajil.name" -}}
{{- ternary .Release.Name (printf "%s-zajil" .Release.Name) (contains "zajil" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "zajil.selector" -}}
app.kubernetes.io/name: zajil
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "zajil.labels" -}}
{{ include "zajil.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "zajil.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{- .Values.publicUrl -}}
{{- else if .Values.ingress.enabled -}}
https://{{ .Values.ingress.host }}
{{- end -}}
{{- end -}}
