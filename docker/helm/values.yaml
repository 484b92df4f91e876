image:
  # Build docker/Dockerfile and push it to a registry that the cluster can read.
  repository: lookalike
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# Of new collections: classic, visual or text. With text, give extractors 4Gi.
profile: visual
# Of new collections: the most shards that can share one.
partitions: 16
# Each shard is a Deployment of retrievers and one of learners, and holds its share of every
# collection in memory.
shards: 1
logLevel: info

# A role is autoscaled by CPU when maxReplicas is above replicas. Each also takes nodeSelector,
# tolerations and env (a map of further variables).
roles:
  orchestrator:
    replicas: 2
    maxReplicas: 6
    resources:
      requests: { cpu: 500m, memory: 512Mi }
      limits: { memory: 3Gi }
  extractor:
    replicas: 2
    maxReplicas: 10
    # Worker processes in each pod. Keep it equal to the CPUs requested.
    workers: 2
    resources:
      requests: { cpu: "2", memory: 1Gi }
      limits: { memory: 3Gi }
  retriever: # for each shard
    replicas: 2
    maxReplicas: 4
    resources:
      requests: { cpu: "1", memory: 1Gi }
      limits: { memory: 4Gi }
  learner: # for each shard
    replicas: 2
    maxReplicas: 4
    resources:
      requests: { cpu: 500m, memory: 1Gi }
      limits: { memory: 4Gi }
  web: # 0 replicas leaves it out
    replicas: 1
    maxReplicas: 1
    resources:
      requests: { cpu: 100m, memory: 128Mi }
      limits: { memory: 1Gi }

# The share of its CPU request, in percent, that autoscaling keeps a pod at.
targetCpu: 70

# The Service in front of the public API.
service:
  type: ClusterIP
  annotations: {}

# A Secret with the entries api-keys, read-only-keys, index-key, internal-key and redis-password.
# Without one, the chart makes random keys at the first install and keeps them. Tools that only
# render the chart, such as Argo CD, cannot keep them and need this set.
keysSecret: ""

# A Secret with tls.crt, tls.key and ca.crt for the public API. The certificate must also name
# RELEASE-orchestrator, under which the web page and the index job call it.
tlsSecret: ""

# A Secret with tls.crt, tls.key and ca.crt for the calls from the orchestrator to the other
# services. The certificate must name RELEASE-internal.
internalTlsSecret: ""

# A PersistentVolumeClaim with model weights. Without one, each extractor downloads them at start.
modelsClaim: ""

# Previews and thumbnails, which extractors and orchestrators share.
blobs:
  # By default they are on one volume. With ReadWriteOnce, those pods all run on its node.
  accessMode: ReadWriteOnce
  storage: 64Gi
  storageClass: ""
  # With a bucket, as s3://BUCKET/PREFIX, the chart makes no volume and the pods run anywhere.
  url: ""
  region: ""
  # For a store other than Amazon's, such as https://s3.example.org.
  endpoint: ""
  # A Secret with the entries access-key-id and secret-access-key.
  keySecret: ""

redis:
  image: docker.io/valkey/valkey:9
  # The pod's limit. Data may fill 60% of it; rewriting the append-only file needs the rest.
  memoryMiB: 4096
  cpu: 500m
  storage: 16Gi
  storageClass: ""
  # How often deleted images and metadata are erased from the volume.
  eraseSeconds: 3600
  # With a URL, the chart runs no Redis of its own.
  external:
    # redis://HOST:PORT, or rediss:// for TLS.
    url: ""
    cluster: false
    # A Secret with the entry password.
    passwordSecret: ""
    # A Secret with the entry ca.crt, for a private certificate authority.
    caSecret: ""

networkPolicy:
  enabled: true
  # Who may reach the API and the web page, as NetworkPolicy peers. Default: anyone.
  clients: []
  # Who may read metrics. Default: any pod.
  monitors:
    - namespaceSelector: {}

# With a claim, each install and upgrade runs a Job that mirrors it into a collection.
index:
  claim: ""
  subPath: ""
  collection: default
  pods: 4
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 2Gi }
