#!/bin/sh
# Writes random keys for compose.yaml to the .env file beside it, unless there is one.
set -eu
file="$(dirname "$0")/.env"
[ -e "$file" ] && exit
umask 077
for name in LOOKALIKE_API_KEY READ_ONLY_KEY INTERNAL_KEY REDIS_PASSWORD; do
    echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done > "$file"
