{{- if not .Values.redis.external.url }}
{{- $name := printf "%s-redis" .Release.Name }}
{{- $labels := include "lookalike.selector" (list . "redis") | fromYaml }}
{{- $memory := int .Values.redis.memoryMiB }}
{{- if lt $memory 128 }}
{{- fail "redis.memoryMiB must be a plain number of at least 128" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: {{ toJson $labels }}
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Retain }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.redis.storage }} }
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      {{- include "lookalike.pod" (list . "redis") | nindent 6 }}
      containers:
        - {{- include "lookalike.container" (list . "redis") | nindent 10 }}
          command: [valkey-server]
          args: [
            --dir, /data, --save, "", --appendonly, "yes", --appendfsync, always,
            --maxmemory, {{ div (mul $memory 6) 10 }}mb, --maxmemory-policy, noeviction,
            --hash-max-listpack-value, "8192", --requirepass, $(REDISCLI_AUTH),
          ]
          env:
            {{- $password := list "REDISCLI_AUTH" (include "lookalike.keys" .) "redis-password" }}
            {{- include "lookalike.secretVariable" $password | nindent 12 }}
          ports:
            - { name: redis, containerPort: 6379 }
          resources:
            requests: { cpu: {{ quote .Values.redis.cpu }}, memory: {{ $memory }}Mi }
            limits: { memory: {{ $memory }}Mi }
          volumeMounts:
            - { name: data, mountPath: /data }
          livenessProbe:
            tcpSocket: { port: redis }
          # While it reads its file, it answers LOADING.
          readinessProbe:
            exec: { command: [sh, -c, "valkey-cli ping | grep -q PONG"] }
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  clusterIP: None
  selector: {{ toJson $labels }}
  ports:
    - { name: redis, port: 6379 }
{{- end }}
