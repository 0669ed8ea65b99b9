"""The files of an open SQLite database, which can be deleted under it."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection


class Files(NamedTuple):
    """Their inodes. No other file can be given one while the database holds it open."""

    database: int | None
    log: int | None

    @classmethod
    def at(cls, path: Path) -> "Files":
        return cls(_inode(path), _inode(_beside(path, "-wal") if path.is_symlink() else f"{path}-wal"))


def write_again(connection: Connection, path: Path, close: Callable[[], None]) -> None:
    """From what is still open. `close` is called only once the whole copy is on the disk."""
    source, copy = connection.connection.driver_connection, _beside(path, "-again")
    assert isinstance(source, sqlite3.Connection)
    copy.unlink(missing_ok=True)
    copy.touch(mode=0o600)
    with closing(sqlite3.connect(copy)) as target:
        source.backup(target)
    for suffix in ("-wal", "-shm"):
        _beside(path, suffix).unlink(missing_ok=True)
    copy.replace(path.resolve())
    close()


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}{suffix}")  # SQLite follows a link


def _inode(path: Path | str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 (making a Path would take longer)
    except FileNotFoundError:
        return None
