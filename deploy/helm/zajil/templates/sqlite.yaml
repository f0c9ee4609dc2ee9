{{- if eq .Values.database "sqlite" }}
# Unlike a Deployment, a StatefulSet never starts a pod's replacement before that pod is known to be gone.
# Its volume also outlives `helm uninstall`.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "zajil.name" . }}
  labels: {{- include "zajil.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "zajil.name" . }}-pods
  # With the default policy, a pod that cannot start would block the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "zajil.selector" . | nindent 6 }}
      app.kubernetes.io/component: all
  template: {{- include "zajil.pod" (dict "root" . "role" "all") | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.sqlite.size }}}}
        {{- with .Values.sqlite.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
