"""A service's settings, from flags or from LOOKALIKE_* variables, checked at start."""

import re
from pathlib import Path
from typing import Literal, Self

import platformdirs
from pydantic import DirectoryPath, Field, FilePath, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lookalike_services.core.registry import PROFILES

SHORTEST_KEY = 16
KEY_RULE = f"a key must have at least {SHORTEST_KEY} ASCII characters, and no spaces"


def is_valid_key(key: str) -> bool:
    return re.fullmatch(rf"[!-~]{{{SHORTEST_KEY},}}", key) is not None


class Settings(BaseSettings):
    """Each flag can also be set in the environment: --redis-url is LOOKALIKE_REDIS_URL."""

    model_config = SettingsConfigDict(
        env_prefix="LOOKALIKE_",
        env_ignore_empty=True,
        cli_kebab_case=True,
        cli_implicit_flags=True,
        cli_hide_none_type=True,
        cli_prog_name="lookalike serve ROLE",
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    listen: str = ""
    """HOST:PORT or unix:PATH. Default: the role's own port on 127.0.0.1."""
    health_listen: str = ""
    """HOST:PORT for gRPC health checks alone, in plain text, for probes."""
    metrics_listen: str = ""
    """HOST:PORT for Prometheus metrics."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """At debug, each call is logged."""
    drain_seconds: float = Field(0, ge=0)
    """How long to go on taking calls after SIGTERM, while callers learn of it."""
    grace_seconds: float = Field(20, ge=0)
    """How long running calls may then take to finish."""
    connection_seconds: int = Field(30, ge=1, le=86_400)
    """How long until callers are asked to connect again, which is when they find new replicas."""

    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379")
    """redis://, rediss:// for TLS (add ?ssl_ca_certs=FILE for a private CA) or unix://."""
    redis_password: SecretStr | None = None
    """If it is not in the URL."""
    redis_cluster: bool = False
    """The URL names a node of a Redis Cluster."""
    erase_seconds: int | None = Field(None, ge=1, le=86_400)
    """How often the orchestrator has Redis rewrite its append-only file without deleted data."""
    blobs: str = Field(
        default_factory=lambda: str(platformdirs.user_data_path("lookalike") / "blobs")
    )
    """Where previews and thumbnails are kept: a folder, or s3://BUCKET/PREFIX with AWS_* set."""
    sweep_grace_seconds: float = Field(86_400, ge=1)
    """How old a blob that nothing refers to must be before it is removed."""
    sweep_share: float = Field(0.05, ge=0, le=1)
    """The sweep removes nothing if more than this share of the blobs would go."""

    api_keys: SecretStr = SecretStr("")
    """Keys that may read and write, separated by spaces."""
    read_only_keys: SecretStr = SecretStr("")
    """Keys that may only read, separated by spaces."""
    internal_key: SecretStr = SecretStr("")
    """Keys of the internal services, separated by spaces. The orchestrator sends the first."""
    tls_cert: FilePath | None = None
    """A PEM certificate chain for the public port."""
    tls_key: FilePath | None = None
    """Its private key."""
    internal_tls_cert: FilePath | None = None
    """A PEM certificate chain for the port of an extractor, retriever or learner."""
    internal_tls_key: FilePath | None = None
    """Its private key."""
    internal_ca: FilePath | None = None
    """The PEM certificate that the orchestrator trusts for those. It then calls them by TLS."""
    internal_tls_name: str = ""
    """The name that their certificates must have. Default: the host of each target."""

    extractor: str = "127.0.0.1:50052"
    """The extractors' gRPC target, such as dns:///extractor:50051."""
    learner: str = "127.0.0.1:50054"
    """The learners' gRPC targets: one for each of their shards, in order, separated by spaces."""
    retrievers: str = "127.0.0.1:50053"
    """One gRPC target for each shard, in order, separated by spaces."""
    profile: str = "visual"
    """The profile of new collections that name none."""
    partitions: int = Field(16, ge=1, le=1024)
    """Of new collections: the most shards that can share one."""

    server: str = "127.0.0.1:50051"
    """The public API that the web page calls."""
    server_ca: FilePath | None = None
    """If that has TLS: the PEM certificate that the web page trusts."""

    shard: int = Field(0, ge=0)
    """This retriever's or learner's shard, from 0."""
    shards: int = Field(1, ge=1)
    """How many shards there are."""

    models: DirectoryPath | None = None
    """A folder of model weights to use instead of downloading them."""
    custom_models: FilePath | None = None
    """A TOML file that lists your own ONNX image models, for collections to add as features."""
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("lookalike"))
    """Where prepared models are kept, and a learner's colour summaries while it runs."""
    workers: int | None = Field(None, ge=1)
    """The extractor's worker processes. Default: one for each core."""
    idle_seconds: float | None = Field(None, gt=0)
    """When unused workers end, and the web process of `up`. Default: never, but 90 under `up`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.profile not in PROFILES:
            raise ValueError(f"profile must be one of {', '.join(PROFILES)}")
        if not self.redis_url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("redis-url must start with redis://, rediss:// or unix://")
        if "://" in self.blobs.removeprefix("s3://"):
            raise ValueError("blobs must be a folder, or start with s3://")
        for name, targets in (("retrievers", self.retrievers), ("learner", self.learner)):
            if not targets.split():
                raise ValueError(f"{name} must name at least one target")
        if self.erase_seconds and self.redis_cluster:
            raise ValueError("erase-seconds is for a single Redis server, not a cluster")
        if self.shard >= self.shards:
            raise ValueError("shard must be less than shards")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("tls-cert and tls-key go together")
        if (self.internal_tls_cert is None) != (self.internal_tls_key is None):
            raise ValueError("internal-tls-cert and internal-tls-key go together")
        if self.internal_tls_name and not self.internal_ca:
            raise ValueError("internal-tls-name needs internal-ca")
        for keys in (self.api_keys, self.read_only_keys, self.internal_key):
            if not all(map(is_valid_key, keys.get_secret_value().split())):
                raise ValueError(KEY_RULE)
        return self
