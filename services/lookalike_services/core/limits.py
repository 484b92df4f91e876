"""Every limit on what callers send and get. The contracts in `protos/` state the same ones."""

KIB = 1024
MIB = 1024 * KIB

IMAGE_BYTES = 256 * MIB
IMAGE_PIXELS = 300_000_000
REQUEST_BYTES = IMAGE_BYTES + 8 * MIB
# Below the 4 MiB that a stock client accepts.
REPLY_BYTES = 3 * MIB

# The long side of a preview. One of the greatest size still fits in a reply.
PREVIEW_SIZES = range(256, 2_048 + 1)

BATCH_ITEMS = 1_000
BATCH_ID_BYTES = 2 * MIB
PAGE_ITEMS = 1_000
RESULT_DEPTH = 10_000

NAME_BYTES = 200
ID_BYTES = 4 * KIB
METADATA_KEYS = 128
METADATA_BYTES = 32 * KIB
TEXT_BYTES = 2_000
QUERY_EXAMPLES = 64
CONDITIONS = 64
CONDITION_VALUES = 10_000
VECTOR_DIMENSIONS = 4_096
SUPPLIED_FEATURES = 16
FOLDERS = 500

MARKS = 2_000
MARK_ID_BYTES = MIB
RULES_BYTES = 64 * KIB
SUGGESTIONS = 50
