# docker/keys.sh && docker compose -f docker/compose.yaml up --build
name: lookalike

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s

x-role: &role
  <<: *confined
  image: lookalike:0.1.0
  pull_policy: never
  init: true
  tmpfs: [/tmp]
  volumes: ["cache:/cache"]

x-settings: &settings
  LOOKALIKE_LISTEN: 0.0.0.0:50051
  LOOKALIKE_PROFILE: ${LOOKALIKE_PROFILE:-visual}
  LOOKALIKE_REDIS_URL: redis://redis:6379
  LOOKALIKE_REDIS_PASSWORD: ${REDIS_PASSWORD:?run docker/keys.sh first}
  LOOKALIKE_INTERNAL_KEY: ${INTERNAL_KEY:?run docker/keys.sh first}

x-blob-settings: &blob-settings
  LOOKALIKE_BLOBS: ${LOOKALIKE_BLOBS:-/blobs}
  # Passed on only if they are set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_REGION:
  AWS_ENDPOINT_URL:

x-with-blobs: &with-blobs
  volumes: ["cache:/cache", "blobs:/blobs"]

# A service opens its port only once it has loaded.
x-listening: &listening
  test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 50051))"]
  interval: 5s
  start_period: 10m

x-internal: &internal
  <<: *role
  environment: *settings
  healthcheck: *listening
  networks: [back]
  depends_on: [redis]

services:
  redis:
    <<: *confined
    image: docker.io/valkey/valkey:9
    user: "999"
    command:
      - valkey-server
      - --dir
      - /data
      - --requirepass
      - ${REDIS_PASSWORD:?run docker/keys.sh first}
      - --save
      - ""
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
      - --hash-max-listpack-value
      - "8192"
    volumes: ["data:/data"]
    networks: [back]

  extractor:
    <<: [*with-blobs, *internal]
    environment:
      <<: [*settings, *blob-settings]
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [serve, extractor]

  retriever:
    <<: *internal
    command: [serve, retriever]

  learner:
    <<: *internal
    command: [serve, learner]

  orchestrator:
    <<: [*with-blobs, *role]
    command: [serve, orchestrator]
    environment:
      <<: [*settings, *blob-settings]
      LOOKALIKE_API_KEYS: ${LOOKALIKE_API_KEY:?run docker/keys.sh first}
      LOOKALIKE_READ_ONLY_KEYS: ${READ_ONLY_KEY:-}
      LOOKALIKE_ERASE_SECONDS: 3600
      LOOKALIKE_EXTRACTOR: dns:///extractor:50051
      LOOKALIKE_RETRIEVERS: dns:///retriever:50051
      LOOKALIKE_LEARNER: dns:///learner:50051
    healthcheck: *listening
    ports: ["127.0.0.1:50051:50051"]
    networks: [front, back]
    depends_on:
      extractor: { condition: service_healthy }
      retriever: { condition: service_healthy }
      learner: { condition: service_healthy }

  web:
    <<: *role
    command: [serve, web]
    environment:
      LOOKALIKE_LISTEN: 0.0.0.0:8080
      LOOKALIKE_SERVER: orchestrator:50051
    ports: ["127.0.0.1:8080:8080"]
    networks: [front]
    depends_on:
      orchestrator: { condition: service_healthy }

networks:
  front:
  back:

volumes:
  data:
  blobs:
  cache:
