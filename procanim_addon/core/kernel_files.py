"""Reads and writes a kernel's files so that trouble with them costs a compile, and never a bake."""

from __future__ import annotations

import contextlib
import pickle
import random
from typing import Any

from numba.core import caching

#: The last two are from a file that a power cut left empty or short.
_UNREADABLE = OSError, EOFError, pickle.UnpicklingError


class Files(caching.IndexDataCacheFile):
    def load(self, key: Any) -> Any:
        with contextlib.suppress(*_UNREADABLE):
            return super().load(key)
        return None

    def save(self, key: Any, data: Any) -> None:
        # Numba takes the first free number, so two workers that compile for different types or
        # processors can each be given the other's code.
        name, index = self._data_name(random.SystemRandom().randrange(10**9)), {}
        with contextlib.suppress(OSError):
            self._save_data(name, data)
            with contextlib.suppress(*_UNREADABLE):
                index = self._load_index()
            self._save_index(index | {key: name})
