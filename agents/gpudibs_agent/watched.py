"""A file that an admin may edit while the agent runs."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

Content = TypeVar("Content")


class WatchedFile(Generic[Content]):
    def __init__(self, path: Path, parse: Callable[[str, os.stat_result], Content]) -> None:
        self._path = path
        self._parse = parse
        self._latest: tuple[tuple[int, ...], Content] | None = None

    def read(self) -> Content:
        """Parses it anew only when it has changed. Raises OSError."""
        status = self._path.stat()
        version = status.st_ino, status.st_size, status.st_ctime_ns
        if self._latest is None or version != self._latest[0]:
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "Not a regular file")  # opening a pipe would block
            self._latest = version, self._parse(self._path.read_text("utf-8-sig", errors="replace"), status)
        return self._latest[1]
