"""Keeps a kernel's machine code for as long as it is right.

Numba's own cache watches only the file that a kernel stands in, though the kernels, constants and
classes that it takes from other files are compiled into it. It also unpickles an entry before it
checks it, which fails once a module has been renamed. So here a cache file's name holds a digest
of the kernel's module and of all that this imports, and a stale file is never opened.
"""

# mypy: allow-untyped-calls

import ast
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba.cpython.hashing  # noqa: F401  # defines symbols that machine code may refer to
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys


class _CacheFiles(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = _digest_of_sources(function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{self._digest}"

    def remove_stale(self) -> None:
        function, _, _ = self.filename_base.rpartition("-")
        for file in Path(self.locator.get_cache_path()).glob(f"{function}-*.nb[ic]"):
            if not file.name.startswith(self.filename_base):
                file.unlink(missing_ok=True)


class KernelCache(FunctionCache):
    _impl_class = _CacheFiles

    @property
    def is_empty(self) -> bool:
        return not self._cache_file._load_index()

    def load_overload(self, sig: object, target_context: object) -> object:
        """Numba would first import its whole compiler, and SciPy, which machine code needs not."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: object, data: object) -> None:
        self._impl.remove_stale()
        super().save_overload(sig, data)


@functools.cache
def _digest_of_sources(module: str) -> str:
    """Of a module, and of those of its package that it imports, directly or not."""
    sources, pending = {}, [module]
    while pending:
        if (name := pending.pop()) not in sources:
            sources[name], imported = _source_and_imports(name)
            pending += imported
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]


@functools.cache
def _source_and_imports(module: str) -> tuple[bytes, list[str]]:
    source = Path(inspect.getfile(sys.modules[module])).read_bytes()
    names = []
    for statement in ast.parse(source).body:
        match statement:
            case ast.Import(names=aliases):
                names += [each.name for each in aliases]
            case ast.ImportFrom(module=str(parent), names=aliases):
                names += [parent, *(f"{parent}.{each.name}" for each in aliases)]
    package, _, _ = module.partition(".")
    return source, [n for n in names if n.partition(".")[0] == package and n in sys.modules]
