"""The right to write: an advisory lock, held by the only session that writes.

That session is never reopened, so a server that has lost the lock has nothing to write with. PostgreSQL ends it once
it falls silent, which frees the lock of a server that froze or vanished. By then that server has given up by itself.
"""

import os
import select
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread

import psycopg

from storage.errors import Away, InUse, StorageError
from storage.location import PostgresUrl
from storage.postgres.connecting import Driver, connect, naming

BEAT_SECONDS = 1
TRUSTED_SECONDS = 5
SILENCE_SECONDS = 7

_KEY = int.from_bytes(b"dibs")
HOLDER = f"""
    SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND (classid, objid, objsubid) = (0, {_KEY}, 1)
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
_TIMEOUTS = ("idle_session_timeout", "idle_in_transaction_session_timeout", "tcp_user_timeout")
_HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)  # only Linux has the first


class Lease:
    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        self._turn, self._over = Lock(), Event()
        self._trusted_until = 0.0
        self._threads: list[Thread] = []
        self._lines: dict[Driver, socket.socket] = {}
        self.driver = self.connect()
        self._line = self._lines[self.driver]
        try:
            with naming(f"cannot open {url}"):
                self.driver.execute("; ".join(f"SET {name} = '{SILENCE_SECONDS}s'" for name in _TIMEOUTS))
                if self.driver.execute(f"SELECT pg_try_advisory_lock({_KEY})").fetchone() != (True,):
                    raise InUse(f"{url} is in use by another gpudibs")
        except BaseException:
            self.close()
            raise

    def connect(self) -> Driver:
        """A connection that is cut when the lease ends, so that nothing is left waiting on a database that hangs."""
        self._require_not_over()
        for closed in [driver for driver in self._lines if driver.closed and driver is not self.driver]:
            self._lines.pop(closed).close()
        driver = connect(self._url)
        self._lines[driver] = socket.socket(fileno=os.dup(driver.fileno()))
        return driver

    def keep(self) -> None:
        self._beat()
        self._threads = [Thread(target=work, name="lease", daemon=True) for work in (self._keep_beating, self._watch)]
        for thread in self._threads:
            thread.start()

    @property
    def is_held(self) -> bool:
        """Once false, always false. It never waits."""
        if not self._over.is_set():
            line = select.poll()
            line.register(self._line, _HUNG_UP)
            if time.monotonic() > self._trusted_until or line.poll(0):
                self._end()
        return not self._over.is_set()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """To use the session."""
        with self._turn:
            self._require_not_over()
            began = time.monotonic()
            try:
                yield
                self._trusted_until = began + TRUSTED_SECONDS
            finally:
                if self.driver.closed:  # perhaps during a commit, so only loading again can tell what is stored
                    self._end()

    def close(self) -> None:
        if not self._over.is_set():
            with suppress(Away, psycopg.Error), self.turn():
                self.driver.execute("SELECT pg_advisory_unlock_all()")  # or it would outlast this call by a moment
                self._over.set()
        self._over.set()
        for thread in self._threads:
            thread.join()
        for driver, line in self._lines.items():
            driver.close()
            line.close()

    def _require_not_over(self) -> None:
        if self._over.is_set():
            raise Away(f"the lock on {self._url} was lost")

    def _beat(self) -> None:
        with self.turn(), naming(f"cannot reach {self._url}"):
            self.driver.execute("SELECT 1")

    def _keep_beating(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            with suppress(StorageError):
                self._beat()

    def _watch(self) -> None:
        """On a thread of its own, since a beat can hang."""
        while self.is_held:
            self._over.wait(BEAT_SECONDS / 4)

    def _end(self) -> None:
        self._over.set()
        for line in list(self._lines.values()):
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
