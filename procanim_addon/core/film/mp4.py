"""Notices an mp4 or mov that was cut short, which Blender plays as a frozen or black picture."""

from __future__ import annotations

import os
import struct


def is_cut_short(path: str) -> bool:
    """Such a file is a row of boxes that each state their size. False for any other format."""
    with open(path, "rb") as file:
        at, end = 0, os.path.getsize(path)
        while len(header := file.read(16)) == 16:
            size, kind, long_size = struct.unpack(">I4sQ", header)
            size = long_size if size == 1 else size
            if size < 8 or (at == 0 and kind != b"ftyp"):
                return False
            at += size
            if at > end:
                return kind in (b"mdat", b"moov", b"moof")  # Cameras append data of their own.
            file.seek(at)
    return False
