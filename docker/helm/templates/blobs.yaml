{{- if not .Values.blobs.url }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-blobs
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .Values.blobs.accessMode }}]
  {{- with .Values.blobs.storageClass }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests: { storage: {{ .Values.blobs.storage }} }
{{- else if not (hasPrefix "s3://" .Values.blobs.url) }}
{{- fail "blobs.url must start with s3://" }}
{{- end }}
