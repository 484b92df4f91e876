"""The Redis of `lookalike up`: it syncs its files, and copes when they are cut or damaged."""

import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest

from lookalike_services.cli.local.storage import Storage
from lookalike_services.cli.local.supervisor import Supervisor
from lookalike_services.core.errors import StartError
from lookalike_services.runtime.settings import Settings
from lookalike_services.store.database import Database, script
from tests.tools import from_debian

KEYS = [f"lookalike:{number}" for number in range(10)]
TWO_WRITES = "redis.call('SET', KEYS[1], ARGV[1]) redis.call('SET', KEYS[1] .. 'twin', ARGV[1])"


class Disk:
    def __init__(self, folder):
        self.folder, self.reports = folder, []
        self.files = folder / "appendonlydir"

    @contextmanager
    def redis(self, *, repair=False, crash=False):
        with (
            closing(Supervisor(self.folder)) as supervisor,
            (self.folder / "lock").open("w") as lock,
        ):
            storage = Storage(
                Settings(), self.folder, lock.fileno(), supervisor, self.reports.append
            )
            storage.open(repair=repair)
            yield Database(storage.url)
            storage.child.process.kill() if crash else storage.close()

    def fill(self, kind):
        """Returns the file of this kind, with all the keys in it."""
        with self.redis(crash=kind == "incr") as database:
            for key in KEYS:
                database.run(*script(TWO_WRITES, [key], f"value of {key}"))
        [file] = self.files.glob(f"*.{kind}.aof")
        return file

    def keys(self, **options):
        with self.redis(**options) as database:
            return {key.decode() for key in database.run("KEYS", "*")}

    def kept(self, file):
        [copy] = self.folder.glob(f"before-repair-*/{file.name}")
        return copy.read_bytes()


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path)


def with_twins(keys):
    return {key + ending for key in keys for ending in ("", "twin")}


def test_each_write_is_synced_to_disk_before_it_is_acknowledged(disk, tmp_path):
    """Killing Redis cannot show this, since the kernel keeps what it wrote."""
    from_debian("strace")
    trace = tmp_path / "trace"
    command = ["strace", "-y", "-e", "trace=write,writev,fsync,fdatasync", "-o", trace, "-p"]
    with disk.redis() as database:
        command.append(str(database.run("INFO", "server")["process_id"]))
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
            try:
                assert "attached" in strace.stderr.readline()
                for key in KEYS:
                    database.run("SET", key, 1)
            finally:
                strace.terminate()
    calls = trace.read_text().splitlines()
    appends = [at for at, call in enumerate(calls) if re.match(r"write\(\d+<.*\.aof>", call)]
    assert len(appends) == len(KEYS)
    assert all(re.match(r"f(data)?sync\(\d+<.*\.aof>", calls[at + 1]) for at in appends)


def test_a_cut_write_is_dropped_whole_and_reported_and_later_writes_last(disk):
    file = disk.fill("incr")
    file.write_bytes(cut := file.read_bytes()[:-25])
    with disk.redis(crash=True) as database:
        database.run("SET", "later", 1)
    assert disk.kept(file) == cut
    assert f"{file} ends in the middle of a write" in disk.reports[0]
    assert disk.keys() == with_twins(KEYS[:-1]) | {"later"}


@pytest.mark.parametrize("kind", ["incr", "base"])
@pytest.mark.parametrize("damage", [b"\0\0\0\0\0\0\0", b"$3\r\nSXT"])
def test_a_damaged_file_is_left_alone_until_it_is_repaired(disk, kind, damage):
    file = disk.fill(kind)
    key = b"\r\n$11\r\nlookalike:5\r\n"
    file.write_bytes(damaged := file.read_bytes().replace(b"$3\r\nSET" + key, damage + key))
    with pytest.raises(StartError, match=f"{file} is damaged.*--repair"):
        disk.keys()
    assert file.read_bytes() == damaged

    saved = with_twins(KEYS[:5]) if kind == "incr" else with_twins(KEYS) - {KEYS[5]}
    assert disk.keys(repair=True) == saved
    assert disk.kept(file) == damaged


def test_a_cut_between_commands_is_noticed_and_a_backup_restores_all(disk, tmp_path):
    file = disk.fill("base")
    backup = shutil.copytree(disk.files, tmp_path / "backup")
    file.write_bytes(file.read_bytes().rpartition(b"*3\r\n")[0])
    with pytest.raises(StartError, match="backup"):
        disk.keys()
    assert f"{file} was cut" in disk.reports[0]
    shutil.rmtree(disk.files)
    backup.rename(disk.files)
    assert disk.keys() == with_twins(KEYS)


@pytest.mark.parametrize("lost", ["*.manifest", "*.base.aof"])
def test_it_does_not_start_empty_when_a_file_is_missing(disk, lost):
    disk.fill("base")
    [file] = disk.files.glob(lost)
    file.unlink()
    with pytest.raises(StartError, match=f"(?s)cannot be read.*{file.name}"):
        disk.keys()
