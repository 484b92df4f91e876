# The flags without which Redis can lose a write that it has acknowledged.
DURABLE_REDIS = {
    "--appendonly": "yes",
    "--appendfsync": "always",
    "--maxmemory-policy": "noeviction",
}
