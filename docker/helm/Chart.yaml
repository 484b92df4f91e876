apiVersion: v2
name: lookalike
description: Self-hosted image search that learns concepts and shows its reasons
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0" # for gRPC probes
