"""Saves and loads compiled kernels through Numba's private API. Only for the shipped release."""

from __future__ import annotations

import contextlib
import os
import pickle
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching, config, dispatcher, runtime, sigutils
from numba.core.compiler_lock import global_compiler_lock

from .hidden_modules import hide_modules
from .kernel_cache import folder_name, make

#: The last two are from a file that a power cut left empty or short.
_UNREADABLE = OSError, EOFError, pickle.UnpicklingError


class Locator(caching.UserProvidedCacheLocator):
    """Points Numba to the folder that `kernel_cache` names for a module."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return os.path.join("procanim", folder_name(Path(py_file)))

    def ensure_cache_path(self) -> None:
        make(Path(self.get_cache_path()))


def use_locator() -> None:
    """Make Numba keep kernels where `Locator` says."""
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.Locator,UserWideCacheLocator"
    config.reload_config()


class Files(caching.IndexDataCacheFile):
    """Reads and writes a kernel's files so that trouble costs a compile, and never a bake."""

    def _load_index(self) -> Any:
        # Another version of the add-on may have called the kernel with a class that this one lacks.
        with contextlib.suppress(*_UNREADABLE, AttributeError, ImportError):
            return super()._load_index()
        return {}

    def load(self, key: Any) -> Any:
        with contextlib.suppress(*_UNREADABLE):
            return super().load(key)
        return None

    def save(self, key: Any, data: Any) -> None:
        # Numba takes the first free number, so two workers that compile for different types or
        # processors can each be given the other's code.
        name = self._data_name(random.SystemRandom().randrange(10**9))
        with contextlib.suppress(OSError):
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})


def _load_overload(cache: Any, signature: Any, context: Any) -> Any:
    """Load a cached kernel. Numba's version first imports its compiler: a third of start-up."""
    runtime.rtsys.initialize(context)
    with hide_modules("scipy.linalg.cython_blas"), cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def saved_size(kernel: Any, types: tuple[Any, ...]) -> int:
    """Return the bytes of a kernel's file for these types and this processor, or 0."""
    cache, files = kernel._cache, kernel._cache._cache_file
    with contextlib.suppress(*_UNREADABLE):
        if name := files._load_index().get(cache._index_key(types, kernel.targetctx.codegen())):
            return os.path.getsize(files._data_path(name))
    return 0


def around_compiling(
    turn: Callable[[Any, tuple[Any, ...]], contextlib.AbstractContextManager[None]],
) -> None:
    """Get each kernel that is not saved inside `turn(kernel, types)`, one thread at a time."""
    load_or_compile = dispatcher.Dispatcher.compile

    def in_turn(kernel: Any, signature: Any) -> Any:
        if not isinstance(kernel._cache, caching.FunctionCache):
            return load_or_compile(kernel, signature)
        types = tuple(sigutils.normalize_signature(signature)[0])
        with global_compiler_lock:
            is_ready = types in kernel.overloads or saved_size(kernel, types)
            with contextlib.nullcontext() if is_ready else turn(kernel, types):
                return load_or_compile(kernel, signature)

    dispatcher.Dispatcher.compile = in_turn


def use_files() -> None:
    """Load no more of Numba than cached kernels need. It fetches the rest if it has to compile."""
    caching.FunctionCache.load_overload = _load_overload
    caching.IndexDataCacheFile = Files
