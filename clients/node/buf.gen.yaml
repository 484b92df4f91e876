version: v2
clean: true
inputs:
  - directory: ../../protos
    exclude_paths: [../../protos/lookalike_services]
plugins:
  - local: protoc-gen-ts_proto
    out: generated
    strategy: all
    opt: [outputServices=grpc-js, esModuleInterop=true, importSuffix=.js, useOptionals=all]
