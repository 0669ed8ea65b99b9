"""Copying, checking and restoring the database. All that is particular to SQLite about these is here."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from storage.errors import StorageError
from storage.locks import take_lock
from storage.revisions import REVISIONS

# SQLite plays these into whatever file has the name before the dash, even one that they were not written for.
_LOGS = ("-wal", "-shm", "-journal")


class NoDatabase(StorageError):
    pass


class Damaged(StorageError):
    pass


def require(database: Path) -> None:
    with _naming(f"cannot open {database}"):
        if not database.exists():
            raise NoDatabase(f"there is no database at {database.resolve()}")


def verify(database: Path) -> None:
    """Reads all of it, also while a server writes."""
    require(database)
    with _naming(f"cannot read {database}"), _opened(database) as connection:
        _check(connection, database)


def back_up(database: Path, file: Path, *, replace: bool) -> None:
    """`file` appears only once it is whole, checked and on the disk."""
    require(database)
    with _naming(f"cannot back up {database} to {file}"):
        target, live = file.resolve(), database.resolve()
        if target in [
            _beside(name, end) for name in (live, database.absolute()) for end in ("", ".lock", ".control", *_LOGS)
        ]:
            raise StorageError(f"{file} is part of the live database; name another file")
        if any(_beside(target, log).exists() for log in _LOGS):
            raise StorageError(f"{file} has the log of an open database beside it; name another file")
        if target.exists():
            if not target.is_file():
                raise StorageError(f"{file} is not a file; name one, such as {file / 'gpudibs-backup.db'}")
            if not replace:
                raise StorageError(f"{file} exists; name another file, or add --replace")
        with _checked_copy(database, beside=target) as copy:
            _put_in_place(copy, target)


def restore(file: Path, database: Path, now: datetime) -> Path | None:
    """Returns where the database that was there is kept. Raises InUse while a server runs."""
    require(file)
    with _naming(f"cannot restore {file} to {database}"):
        live = database.resolve()
        if file.resolve() == live:
            raise StorageError(f"{file} is the live database; name a backup")
        owner = (live if live.exists() else live.parent).stat()
        with take_lock(database) as lock, _checked_copy(file, beside=live) as copy:
            if os.geteuid() == 0:  # or the server could not open what root had restored
                for path in (copy, lock.lock_file):
                    os.chown(path, owner.st_uid, owner.st_gid)
            kept = _beside(live, f".replaced-{now:%Y%m%d-%H%M%S-%f}")
            for end in ("", *_LOGS):
                if _beside(live, end).exists():
                    _beside(live, end).rename(_beside(kept, end))
            _put_in_place(copy, live)
        return kept if kept.exists() else None


@contextmanager
def scratch_copy(database: Path) -> Iterator[Path]:
    """For looking only, since opening the real one would upgrade it and keep a server from starting."""
    require(database)
    with TemporaryDirectory() as folder:
        with _naming(f"cannot read {database}"):
            _copy(database, copy := Path(folder, database.name))
        yield copy


@contextmanager
def cold_copy(database: Path) -> Iterator[Path]:
    """A checked copy, made without opening the original. No server can start on that until the copy is done with."""
    require(database)
    with ExitStack() as stack:
        with _naming(f"cannot read {database}"):
            live = database.resolve()
            for name in {live, database.parent.resolve() / database.name}:
                if os.access(name.parent, os.W_OK) or _beside(name, ".lock").exists():
                    stack.enter_context(take_lock(name))
            copy = Path(stack.enter_context(TemporaryDirectory()), live.name)
            for end in ("", "-wal", "-journal"):
                if _beside(live, end).exists():
                    shutil.copyfile(_beside(live, end), _beside(copy, end))
            with _opened(copy) as connection:
                _check(connection, database)
        yield copy


@contextmanager
def _checked_copy(source: Path, *, beside: Path) -> Iterator[Path]:
    with NamedTemporaryFile(prefix=f".{beside.name}.", suffix=".partial", dir=beside.parent, delete=False) as private:
        copy = Path(private.name)
    try:
        _copy(source, copy)
        with _opened(copy) as connection:
            _check(connection, source)
        yield copy
    finally:
        for end in ("", *_LOGS):
            _beside(copy, end).unlink(missing_ok=True)


def _copy(source: Path, target: Path) -> None:
    with _opened(source) as origin, closing(sqlite3.connect(target)) as copy:
        origin.backup(copy)  # in one step, so from one snapshot, and without holding up a writer
        copy.execute("PRAGMA journal_mode=DELETE")  # so that it is one file, which a read-only disk can serve


def _check(connection: sqlite3.Connection, name: Path) -> None:
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise Damaged(f"{name} is damaged: {verdict.splitlines()[-1]}")
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'reservations'").fetchone():
        raise Damaged(f"{name} is not a gpudibs database")
    if not {row[0] for row in connection.execute("SELECT version_num FROM alembic_version")} <= set(REVISIONS):
        raise StorageError(f"{name} was written by a newer gpudibs")


def _put_in_place(copy: Path, target: Path) -> None:
    copy.replace(target)  # SQLite has synced its contents, which leaves its name
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _opened(path: Path) -> closing[sqlite3.Connection]:
    # "rw" creates nothing, opens a read-only file too, and unlike "ro" leaves no log files behind.
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True))


def _beside(path: Path, ending: str) -> Path:
    return Path(f"{path}{ending}")


@contextmanager
def _naming(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"{failure}: {error.strerror}") from None
    except sqlite3.Error as error:
        is_damage = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        raise (Damaged if is_damage else StorageError)(f"{failure}: {error}") from None
