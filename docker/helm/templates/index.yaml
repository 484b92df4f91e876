{{- if .Values.index.claim }}
{{- $labels := include "lookalike.selector" (list . "index") | fromYaml }}
{{- $sources := include "lookalike.sources" (list . "index") | fromYaml }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each revision has its own.
  name: {{ .Release.Name }}-index-{{ .Release.Revision }}
  labels: {{ toJson $labels }}
spec:
  completionMode: Indexed
  completions: {{ .Values.index.pods }}
  parallelism: {{ .Values.index.pods }}
  # Pods fail until the services are ready, and one that starts again skips what is done.
  backoffLimit: {{ mul .Values.index.pods 10 }}
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      {{- include "lookalike.pod" (list . "index") | nindent 6 }}
      {{- include "lookalike.volumes" $sources | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - {{- include "lookalike.container" (list . "index") | nindent 10 }}
          {{- include "lookalike.mounts" $sources | nindent 10 }}
          args:
            - index
            - {{ printf "/images/%s" .Values.index.subPath | quote }}
            - {{ printf "--collection=%s" (toString .Values.index.collection) | quote }}
            - --share=$(SHARE)/{{ .Values.index.pods }}
          env:
            - name: SHARE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            {{- $key := list "LOOKALIKE_API_KEY" (include "lookalike.keys" .) "index-key" }}
            {{- include "lookalike.secretVariable" $key | nindent 12 }}
            {{- include "lookalike.clientSettings" . | nindent 12 }}
          resources: {{ toJson .Values.index.resources }}
{{- end }}
