{{- if gt (int .Values.shards) (int .Values.partitions) }}
{{- fail "shards must not exceed partitions, or some shards would hold nothing" }}
{{- end }}

{{- range $role, $values := .Values.roles }}
{{- $isSharded := has $role (list "retriever" "learner") }}
{{- $isWeb := eq $role "web" }}
{{- $isAutoscaled := gt (int $values.maxReplicas) (int $values.replicas) }}
{{- $sources := include "lookalike.sources" (list $ $role) | fromYaml }}
{{- range $shard := until (ternary (int $.Values.shards) 1 $isSharded) }}
{{- if $values.replicas }}
{{- $name := printf "%s-%s" $.Release.Name $role }}
{{- $labels := include "lookalike.selector" (list $ $role) | fromYaml }}
{{- if $isSharded }}
{{- $name = printf "%s-%d" $name $shard }}
{{- $_ := set $labels "lookalike/shard" (toString $shard) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  {{- if not $isAutoscaled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  # An old pod stops only when cached DNS answers name its successor.
  minReadySeconds: 30
  progressDeadlineSeconds: 3600
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      {{- if not $isWeb }}
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
      {{- end }}
    spec:
      {{- include "lookalike.pod" (list $ $role) | nindent 6 }}
      {{- include "lookalike.volumes" $sources | nindent 6 }}
      # 10 s of draining, 20 s for running calls, and some to spare.
      terminationGracePeriodSeconds: 40
      nodeSelector: {{ $values.nodeSelector | default dict | toJson }}
      tolerations: {{ $values.tolerations | default list | toJson }}
      {{- if and $sources.blobs (eq $.Values.blobs.accessMode "ReadWriteOnce") }}
      # Only one node can mount the volume of blobs.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{ omit $labels "app.kubernetes.io/component" | toJson }}
                matchExpressions:
                  - { key: app.kubernetes.io/component, operator: In, values: [orchestrator, extractor] }
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $labels }}
      containers:
        - {{- include "lookalike.container" (list $ $role) | nindent 10 }}
          {{- include "lookalike.mounts" $sources | nindent 10 }}
          args: [serve, {{ $role }}]
          env: {{- include "lookalike.settings" (list $ $role $shard) | nindent 12 }}
          resources: {{ toJson $values.resources }}
          {{- if $isWeb }}
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { port: http, path: /healthz }
          {{- else }}
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: metrics, containerPort: 9090 }
          # A service is alive while it loads, however long that takes, and ready once it has.
          startupProbe:
            grpc: { port: 8081, service: liveness }
            periodSeconds: 2
            failureThreshold: 60
            timeoutSeconds: 5
          livenessProbe:
            grpc: { port: 8081, service: liveness }
            failureThreshold: 6
            timeoutSeconds: 5
          readinessProbe:
            grpc: { port: 8081 }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector: {{ toJson $labels }}
  {{- if $isWeb }}
  ports:
    - { name: http, port: 8080 }
  {{- else }}
  # Headless: gRPC callers get every pod's address, and spread their calls themselves.
  clusterIP: None
  ports:
    - { name: grpc, port: 50051 }
    - { name: metrics, port: 9090 }
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $labels }}
{{- if $isAutoscaled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ $values.replicas }}
  maxReplicas: {{ $values.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $.Values.targetCpu }} }
{{- end }}
{{- end }}
{{- end }}
{{- end }}
