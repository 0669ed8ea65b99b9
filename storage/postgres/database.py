"""A PostgreSQL database: for its one writer, and for those who only look."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Executable, NullPool
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError
from sqlmodel import AutoString

from storage.backups import NoDatabase
from storage.database import AnyDatabase, Batch, Model, Row, bring_up_to_date, check_revision, table_of
from storage.errors import Away, StorageError
from storage.location import PostgresUrl
from storage.postgres.connecting import Driver, connect, engine_on, naming
from storage.postgres.lease import HOLDER, Lease
from storage.statements import delete, upsert

CONTACT_TABLE = "contact"

_ONE_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class _Postgres(AnyDatabase):
    def _in_order(self, key: ColumnElement[Any]) -> ColumnElement[Any]:
        return key.collate("C") if isinstance(key.type, AutoString) else key

    def _write(self, batches: Iterable[Batch]) -> None:
        with self._transaction() as connection:
            for model, rows, keys in batches:
                if rows:
                    self._save(model, rows)
                if keys:
                    connection.execute(delete(table_of(model)), [{"key": key} for key in keys])

    def _save(self, model: Model, rows: list[Row]) -> None:
        counted = table_of(model).autoincrement_column
        if counted is not None and rows[0].get(counted.name) is None:  # SQLite takes NULL to mean the next number
            rows = [{name: value for name, value in row.items() if name != counted.name} for row in rows]
        self._connection.execute(_upsert(model), rows)


class PostgresDatabase(_Postgres):
    """Creates or upgrades the tables, and holds the lock until it is closed or lost."""

    def __init__(self, url: PostgresUrl, *, durable: bool = True, upgrades: bool = True) -> None:
        self.durable = durable
        with ExitStack() as stack, naming(f"cannot open {url}"):
            self._lease, self._connection = stack.enter_context(writing(url))
            with self._connection.begin():
                upgrade(self._connection, url, upgrades=upgrades)
                # Stricter settings, which wait for replicas, stay as they are.
                if not durable or self._connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "off":
                    self._connection.exec_driver_sql(f"SET synchronous_commit = {'on' if durable else 'off'}")
            self._engine = engine_on(self._lease.connect, _ONE_SNAPSHOT, pool_pre_ping=True)
            stack.callback(self._engine.dispose)
            self._lease.keep()
            self._opened = stack.pop_all()

    @property
    def is_held(self) -> bool:
        return self._lease.is_held

    def leave_contact(self, contact: str) -> None:
        """For `contact_of_holder`, which ignores it once this session is over."""
        with self._transaction() as connection:
            connection.exec_driver_sql(f"DELETE FROM {CONTACT_TABLE}")
            connection.exec_driver_sql(f"INSERT INTO {CONTACT_TABLE} VALUES (pg_backend_pid(), %s)", (contact,))

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._lease.turn(), naming("cannot save or load"), self._connection.begin():
                yield self._connection
        except StorageError as error:
            raise (StorageError if self.is_held else Away)(str(error)) from None

    def close(self) -> None:
        self._opened.close()


class Onlooker(_Postgres):
    """Takes no lock, upgrades nothing, and cannot write."""

    def __init__(self, url: PostgresUrl) -> None:
        verify(url)
        self._url = url
        self._engine = engine_on(lambda: connect(url), _ONE_SNAPSHOT, poolclass=NullPool)
        with naming(f"cannot open {url}"):
            self._connection = self._engine.connect()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with naming(f"cannot read {self._url}"), self._connection.begin():
            yield self._connection

    def close(self) -> None:
        self._connection.close()


@contextmanager
def writing(url: PostgresUrl) -> Iterator[tuple[Lease, Connection]]:
    lease = Lease(url)
    sessions = [lease.driver]

    def only_once() -> Driver:
        """SQLAlchemy would reconnect by itself, without the lock."""
        if not sessions:
            raise Away(f"the lock on {url} was lost")
        return sessions.pop()

    try:
        engine: Engine = engine_on(only_once, "BEGIN", poolclass=NullPool, pool_reset_on_return=None)
        connection = engine.connect()
    except BaseException:
        lease.close()
        raise
    try:
        yield lease, connection
    finally:
        lease.close()
        with suppress(DBAPIError):
            connection.close()


def upgrade(connection: Connection, url: PostgresUrl, *, upgrades: bool = True) -> None:
    bring_up_to_date(connection, url, upgrades=upgrades)
    if not connection.exec_driver_sql(f"SELECT to_regclass('{CONTACT_TABLE}')").scalar():
        connection.exec_driver_sql(f"CREATE TABLE {CONTACT_TABLE} (pid integer NOT NULL, contact text NOT NULL)")
        # Every SQLite table has this. It keeps the messages of one instant in the order in which they were written.
        connection.exec_driver_sql("ALTER TABLE messages ADD IF NOT EXISTS rowid bigint GENERATED ALWAYS AS IDENTITY")


def verify(url: PostgresUrl) -> None:
    """That it can be reached, and has the tables of this version."""
    with naming(f"cannot read {url}"), connect(url) as driver:
        if driver.execute("SELECT to_regclass('alembic_version')").fetchone() == (None,):
            raise NoDatabase(f"there is no database of gpudibs at {url}")
        for (revision,) in driver.execute("SELECT version_num FROM alembic_version"):
            check_revision(revision, url, may_be_older=False)


def is_locked(url: PostgresUrl) -> bool:
    with naming(f"cannot read {url}"), connect(url) as driver:
        return driver.execute(HOLDER).fetchone() is not None


def contact_of_holder(url: PostgresUrl) -> str | None:
    with naming(f"cannot read {url}"), connect(url) as driver:
        row = driver.execute(f"SELECT contact FROM {CONTACT_TABLE} WHERE pid IN ({HOLDER})").fetchone()
    return row[0] if row else None


@cache
def _upsert(model: Model) -> Executable:
    return upsert(insert(table_of(model)).inline())
