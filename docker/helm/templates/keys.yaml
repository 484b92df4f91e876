{{- if not .Values.keysSecret }}
{{- $name := include "lookalike.keys" . }}
{{- $installed := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/resource-policy: keep
data:
  {{- range list "api-keys" "read-only-keys" "index-key" "internal-key" "redis-password" }}
  {{ . }}: {{ dig . (randAlphaNum 40 | b64enc) $installed | quote }}
  {{- end }}
{{- end }}
