"""How many cores this process may really use."""

import math
import os
from contextlib import suppress
from pathlib import Path

# A container's CPU limit is a quota and a period: in one file under cgroup v2, in two under v1.
QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    cores = os.process_cpu_count() or 1
    for files in QUOTA_FILES:
        with suppress(OSError):
            quota, period = " ".join((cgroup / file).read_text() for file in files).split()
            if quota.isdigit():  # "max" and "-1" mean no limit
                return min(cores, math.ceil(int(quota) / int(period)))
    return cores
