"""The lock that makes a process a database's one writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from storage.errors import InUse, StorageError
from storage.location import Location


@contextmanager
def take_lock(path: Path) -> Iterator[BaseFileLock]:
    """Whoever holds this is the database's one writer."""
    lock = FileLock(f"{path}.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InUse(f"{path} is in use by another gpudibs") from None
    except OSError as error:
        raise StorageError(f"cannot open {path}: {error.strerror}") from None
    try:
        yield lock
    finally:
        lock.release()


def is_in_use(path: Location) -> bool:
    if not isinstance(path, Path):
        from storage.postgres.database import is_locked

        return is_locked(path)
    try:
        if not Path(f"{path}.lock").exists():  # trying the lock would create it
            return False
        with take_lock(path):
            return False
    except InUse:
        return True
    except OSError as error:
        raise StorageError(f"cannot open {path}: {error.strerror}") from None
