{{- if .Values.networkPolicy.enabled }}
{{- $callers := dict
  "orchestrator" (list "web" "index")
  "extractor" (list "orchestrator")
  "retriever" (list "orchestrator")
  "learner" (list "orchestrator")
  "redis" (list "orchestrator" "extractor" "retriever" "learner")
  "web" list
  "index" list
}}
{{- range $role, $roles := $callers }}
{{- $port := get (dict "redis" 6379 "web" 8080) $role | default 50051 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
spec:
  podSelector:
    matchLabels: {{- include "lookalike.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $roles }}
    - ports: [{ port: {{ $port }} }]
      from:
        - podSelector:
            matchLabels: {{- include "lookalike.selector" (list $ .) | nindent 14 }}
    {{- end }}
    {{- if has $role (list "orchestrator" "web") }}
    - ports: [{ port: {{ $port }} }]
      from: {{ toJson $.Values.networkPolicy.clients }}
    {{- end }}
    {{- if and $.Values.networkPolicy.monitors (has $role $callers.redis) }}
    - ports: [{ port: 9090 }]
      from: {{ toJson $.Values.networkPolicy.monitors }}
    {{- end }}
{{- end }}
{{- end }}
