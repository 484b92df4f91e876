version: v2
clean: true
inputs:
  - directory: ../../protos
    exclude_paths: [../../protos/lookalike_services]
managed:
  enabled: true
  override:
    - { file_option: go_package_prefix, value: lookalike/generated }
plugins:
  - { local: protoc-gen-go, out: generated, opt: paths=source_relative }
  - { local: protoc-gen-go-grpc, out: generated, opt: paths=source_relative }
