{{- $labels := include "lookalike.selector" (list . "orchestrator") | fromYaml }}
# One address for the public API, for an ingress, a load balancer or a port forward.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-api
  labels: {{ toJson $labels }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{ toJson $labels }}
  ports:
    - { name: grpc, port: 50051 }
