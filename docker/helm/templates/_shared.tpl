{{/* Takes the root context and a role, as "lookalike.pod" and "lookalike.container" do. */}}
{{- define "lookalike.selector" -}}
app.kubernetes.io/name: lookalike
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The name, then the Secret and its entry. */}}
{{- define "lookalike.secretVariable" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: { name: {{ index . 1 | quote }}, key: {{ index . 2 }} }
{{- end }}

{{- define "lookalike.keys" -}}
{{ .Values.keysSecret | default (printf "%s-keys" .Release.Name) }}
{{- end }}

{{/* With "lookalike.container", what the "restricted" pod security level asks for. */}}
{{- define "lookalike.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
  {{- if has (last .) (list "redis" "orchestrator" "extractor") }}
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "lookalike.container" -}}
{{- $ := first . -}}
name: {{ last . }}
{{- if eq (last .) "redis" }}
image: {{ $.Values.redis.image }}
{{- else }}
image: {{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Takes a map from a folder under / to its volume's source, and adds the two writable ones. */}}
{{- define "lookalike.volumes" -}}
volumes:
  - { name: tmp, emptyDir: {} }
  - { name: cache, emptyDir: {} }
  {{- range $name, $source := . }}
  - {{ merge (dict "name" $name) $source | toJson }}
  {{- end }}
{{- end }}

{{- define "lookalike.mounts" -}}
volumeMounts:
  - { name: tmp, mountPath: /tmp }
  - { name: cache, mountPath: /cache }
  {{- range $name, $_ := . }}
  - { name: {{ $name }}, mountPath: /{{ $name }}, readOnly: {{ ne $name "blobs" }} }
  {{- end }}
{{- end }}
