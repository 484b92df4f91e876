"""The files in which Redis keeps its data, and what can be saved of a damaged one.

A manifest lists a *base* file, with the data as it was at the last rewrite, and *incr* files, with
the writes since. Both hold plain commands: `*COUNT`, then `$LENGTH` and the bytes of each word.
"""

import json
import mmap
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_COMMAND = re.compile(rb"\*([1-9]\d{0,8})\r\n(?=\$\d+\r\n([A-Za-z]+)\r\n)")
_WORD = re.compile(rb"\$(\d{1,10})\r\n")
# Only what creates a key of ours, so that no bytes of an image can pass for a harmful command.
_BASE_COMMAND = re.compile(
    rb"\*\d+\r\n\$\d\r\n(SET|HM?SET|SADD|ZADD|RPUSH|XADD)\r\n\$\d+\r\nlookalike:"
)


class AppendOnlyFiles:
    def __init__(self, redis_folder: Path) -> None:
        self.folder = redis_folder / "appendonlydir"
        self._sizes = self.folder / "sizes.json"

    def size(self, kind: str = "*") -> int:
        return sum(file.stat().st_size for file in self.folder.glob(f"*.{kind}.aof"))

    def lacks_manifest(self) -> bool:
        """Redis would then start empty, and in time write over the files."""
        return self.size() > 0 and not any(self.folder.glob("*.manifest"))

    def record_sizes(self) -> None:
        """Files only grow. Redis cannot tell if one was cut between two commands, but this can."""
        sizes = {file.name: file.stat().st_size for file in self.folder.glob("*.aof")}
        with suppress(OSError):  # a full disk must not stop Redis from serving
            self._sizes.write_text(json.dumps(sizes))

    def recorded_sizes(self) -> dict[Path, int]:
        try:
            sizes = json.loads(self._sizes.read_text())
        except OSError, ValueError:
            return {}
        return {file: sizes[file.name] for file in self.folder.glob("*.aof") if file.name in sizes}

    def keep_copy(self) -> Path:
        copy = tempfile.mkdtemp(prefix="before-repair-", dir=self.folder.parent)
        return shutil.copytree(self.folder, Path(copy), dirs_exist_ok=True)


def is_base(file: Path) -> bool:
    return file.name.endswith(".base.aof")


def salvage(file: Path, unknown_command: bytes | None) -> None:
    """Keeps a base file's intact commands, or an incr file's writes up to the damage."""
    intact_parts = _intact_commands if is_base(file) else _intact_start
    draft = file.with_suffix(".repaired")
    with (
        file.open("rb") as damaged,
        mmap.mmap(damaged.fileno(), 0, access=mmap.ACCESS_READ) as data,
        draft.open("wb") as repaired,
    ):
        repaired.writelines(data[part] for part in intact_parts(data, unknown_command))
        repaired.flush()
        os.fsync(repaired.fileno())
    draft.replace(file)


def _intact_start(data: mmap.mmap, unknown: bytes | None) -> Iterator[slice]:
    """Whole transactions only. Redis's own repair can leave one open, which swallows new writes."""
    start = position = 0
    in_transaction = False
    while command := _command_at(data, position, unknown):
        name, position = command
        in_transaction = name == b"MULTI" or (in_transaction and name != b"EXEC")
        if not in_transaction:
            yield slice(start, position)
            start = position


def _intact_commands(data: mmap.mmap, unknown: bytes | None) -> Iterator[slice]:
    position = 0
    while True:
        if command := _command_at(data, position, unknown):
            _, end = command
            yield slice(position, end)
            position = end
        elif following := _BASE_COMMAND.search(data, position + 1):
            position = following.start()
        else:
            return


def _command_at(data: mmap.mmap, position: int, unknown: bytes | None) -> tuple[bytes, int] | None:
    """Its name and its end, if it is whole."""
    command = _COMMAND.match(data, position)
    if not command or command[2] == unknown:
        return None
    position = command.end()
    for _ in range(int(command[1])):
        if not (word := _WORD.match(data, position)):
            return None
        position = word.end() + int(word[1]) + 2
        if data[position - 2 : position] != b"\r\n":
            return None
    return command[2].upper(), position
