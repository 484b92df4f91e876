{{/* The environment of a role. Takes a list: the root context, the role and its shard. */}}
{{- define "lookalike.settings" -}}
{{- $ := index . 0 }}
{{- $role := index . 1 }}
{{- $keys := include "lookalike.keys" $ }}
{{- $external := $.Values.redis.external -}}
- { name: LOOKALIKE_LOG_LEVEL, value: {{ $.Values.logLevel }} }
- { name: LOOKALIKE_DRAIN_SECONDS, value: "10" }

{{- if eq $role "web" }}
- { name: LOOKALIKE_LISTEN, value: "0.0.0.0:8080" }
{{ include "lookalike.clientSettings" $ }}
{{- else }}
- { name: LOOKALIKE_LISTEN, value: "0.0.0.0:50051" }
- { name: LOOKALIKE_HEALTH_LISTEN, value: "0.0.0.0:8081" }
- { name: LOOKALIKE_METRICS_LISTEN, value: "0.0.0.0:9090" }
- { name: LOOKALIKE_PROFILE, value: {{ $.Values.profile }} }
{{ include "lookalike.secretVariable" (list "LOOKALIKE_INTERNAL_KEY" $keys "internal-key") }}
{{- if $external.url }}
- name: LOOKALIKE_REDIS_URL
  value: "{{ $external.url }}{{ if $external.caSecret }}{{ contains "?" $external.url | ternary "&" "?" }}ssl_ca_certs=/redis/ca.crt{{ end }}"
- { name: LOOKALIKE_REDIS_CLUSTER, value: {{ quote $external.cluster }} }
{{- with $external.passwordSecret }}
{{ include "lookalike.secretVariable" (list "LOOKALIKE_REDIS_PASSWORD" . "password") }}
{{- end }}
{{- else }}
- { name: LOOKALIKE_REDIS_URL, value: "redis://{{ $.Release.Name }}-redis:6379" }
{{ include "lookalike.secretVariable" (list "LOOKALIKE_REDIS_PASSWORD" $keys "redis-password") }}
{{- end }}
{{- end }}

{{- if and $.Values.blobs.url (has $role (list "orchestrator" "extractor")) }}
- { name: LOOKALIKE_BLOBS, value: {{ quote $.Values.blobs.url }} }
{{- with $.Values.blobs.region }}
- { name: AWS_REGION, value: {{ quote . }} }
{{- end }}
{{- with $.Values.blobs.endpoint }}
- { name: AWS_ENDPOINT_URL, value: {{ quote . }} }
{{- end }}
{{- with $.Values.blobs.keySecret }}
{{ include "lookalike.secretVariable" (list "AWS_ACCESS_KEY_ID" . "access-key-id") }}
{{ include "lookalike.secretVariable" (list "AWS_SECRET_ACCESS_KEY" . "secret-access-key") }}
{{- end }}
{{- end }}

{{- if eq $role "orchestrator" }}
{{ include "lookalike.secretVariable" (list "API_KEYS" $keys "api-keys") }}
{{ include "lookalike.secretVariable" (list "INDEX_KEY" $keys "index-key") }}
{{ include "lookalike.secretVariable" (list "LOOKALIKE_READ_ONLY_KEYS" $keys "read-only-keys") }}
- { name: LOOKALIKE_API_KEYS, value: "$(API_KEYS) $(INDEX_KEY)" }
- { name: LOOKALIKE_PARTITIONS, value: {{ quote $.Values.partitions }} }
{{- if not $external.url }}
- { name: LOOKALIKE_ERASE_SECONDS, value: {{ $.Values.redis.eraseSeconds | default 3600 | quote }} }
{{- end }}
- { name: LOOKALIKE_EXTRACTOR, value: "dns:///{{ $.Release.Name }}-extractor:50051" }
{{- range $variable, $sharded := dict "LOOKALIKE_LEARNER" "learner" "LOOKALIKE_RETRIEVERS" "retriever" }}
- name: {{ $variable }}
  value: >-
    {{- range until (int $.Values.shards) }}
    dns:///{{ $.Release.Name }}-{{ $sharded }}-{{ . }}:50051
    {{- end }}
{{- end }}
{{- if $.Values.tlsSecret }}
- { name: LOOKALIKE_TLS_CERT, value: /tls/tls.crt }
- { name: LOOKALIKE_TLS_KEY, value: /tls/tls.key }
{{- end }}

{{- else if has $role (list "retriever" "learner") }}
- { name: LOOKALIKE_SHARD, value: {{ index . 2 | quote }} }
- { name: LOOKALIKE_SHARDS, value: {{ quote $.Values.shards }} }

{{- else if eq $role "extractor" }}
- { name: LOOKALIKE_WORKERS, value: {{ quote $.Values.roles.extractor.workers }} }
{{- if $.Values.modelsClaim }}
- { name: LOOKALIKE_MODELS, value: /models }
{{- end }}
{{- end }}

{{- if and $.Values.internalTlsSecret (eq $role "orchestrator") }}
- { name: LOOKALIKE_INTERNAL_CA, value: /internal-tls/ca.crt }
- { name: LOOKALIKE_INTERNAL_TLS_NAME, value: "{{ $.Release.Name }}-internal" }
{{- else if and $.Values.internalTlsSecret (ne $role "web") }}
- { name: LOOKALIKE_INTERNAL_TLS_CERT, value: /internal-tls/tls.crt }
- { name: LOOKALIKE_INTERNAL_TLS_KEY, value: /internal-tls/tls.key }
{{- end }}

{{- range $name, $value := (get $.Values.roles $role).env }}
- { name: {{ $name }}, value: {{ quote $value }} }
{{- end }}
{{- end }}

{{/* How the web page and the index job reach the public API. */}}
{{- define "lookalike.clientSettings" -}}
- { name: LOOKALIKE_SERVER, value: "{{ .Release.Name }}-orchestrator:50051" }
{{- if .Values.tlsSecret }}
- { name: LOOKALIKE_SERVER_CA, value: /tls/ca.crt }
{{- end }}
{{- end }}

{{/* The volumes of a role, by their folder. Takes the root context and the role. */}}
{{- define "lookalike.sources" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $isClient := has $role (list "web" "index") }}
{{- if and $.Values.tlsSecret (or $isClient (eq $role "orchestrator")) }}
tls:
  secret:
    secretName: {{ $.Values.tlsSecret }}
    {{- if $isClient }}
    items: [{ key: ca.crt, path: ca.crt }]
    {{- end }}
{{- end }}
{{- if and $.Values.internalTlsSecret (not $isClient) }}
internal-tls:
  secret:
    secretName: {{ $.Values.internalTlsSecret }}
    {{- if eq $role "orchestrator" }}
    items: [{ key: ca.crt, path: ca.crt }]
    {{- end }}
{{- end }}
{{- if and $.Values.redis.external.caSecret (not $isClient) }}
redis:
  secret: { secretName: {{ $.Values.redis.external.caSecret }} }
{{- end }}
{{- if and $.Values.modelsClaim (eq $role "extractor") }}
models:
  persistentVolumeClaim: { claimName: {{ $.Values.modelsClaim }}, readOnly: true }
{{- end }}
{{- if and (not $.Values.blobs.url) (has $role (list "orchestrator" "extractor")) }}
blobs:
  persistentVolumeClaim: { claimName: {{ $.Release.Name }}-blobs }
{{- end }}
{{- if eq $role "index" }}
images:
  persistentVolumeClaim: { claimName: {{ $.Values.index.claim }}, readOnly: true }
{{- end }}
{{- end }}
