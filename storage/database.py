"""A database with one writer, which by default is a SQLite file. Rows go in and out as dictionaries."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import PydanticSerializationError, to_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Table,
    column,
    create_engine,
    event,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError, StatementError
from sqlmodel import SQLModel, col

from storage import schema
from storage.errors import Outdated, StorageError
from storage.files import Files, write_again
from storage.location import Location
from storage.locks import is_in_use, take_lock
from storage.revisions import NEWEST, REVISIONS
from storage.statements import Prepared, delete, upsert
from storage.tables import EpisodeRow, MaintenanceRow, MessageRow, ReservationRow, WatchRow

log = logging.getLogger(__name__)

T = TypeVar("T")
Row = dict[str, Any]
Model = type[SQLModel]
Batch = tuple[Model, list[Row], list[str]]  # save these rows, and delete those keys

# The system caches the file anyway, so each connection's own cache is 256 KiB in place of 2 MB.
_PRAGMAS = ("foreign_keys=ON", "cache_size=-256")
_STILL_OPEN: dict[Model, ColumnElement[bool]] = {
    ReservationRow: col(ReservationRow.status).in_(["pending", "scheduled", "active"]),
    EpisodeRow: col(EpisodeRow.closed_at).is_(None),
    WatchRow: col(WatchRow.over).is_(False),
    MaintenanceRow: col(MaintenanceRow.over).is_(False),
}


class AnyDatabase:
    """What SQLite and PostgreSQL have in common."""

    durable = True
    last_commit_failed = False
    _engine: Engine
    _connection: Connection

    @property
    def is_held(self) -> bool:
        """Whether nobody else can have written since it was opened."""
        return True

    def load(self, model: Model, *, history_too: bool = False) -> list[Row]:
        table = table_of(model)
        if model is MessageRow:
            query = table.select().order_by(table.c.created_at, column("rowid"))
        else:
            query = table.select().order_by(self._in_order(table.primary_key.columns[0]))
        if model in _STILL_OPEN and not history_too:
            query = query.where(_STILL_OPEN[model])
        with self._transaction() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def get(self, model: Model, key: object) -> Row:
        table = table_of(model)
        query = table.select().where(table.primary_key.columns[0] == key)
        with self._transaction() as connection:
            return dict(connection.execute(query).mappings().one())

    def read(self, query: Callable[[Connection], T]) -> T:
        """On a connection of its own, so that it holds up no commit."""
        try:
            with self._engine.connect() as connection:
                return query(connection)
        except DBAPIError as error:
            raise StorageError(f"cannot read: {first_line(error.orig)}") from None

    def commit(self, batches: Iterable[Batch]) -> None:
        """In one transaction, and in order."""
        try:
            self._write(batches)
        except (UnicodeEncodeError, PydanticSerializationError):
            raise StorageError("cannot save: some text is not Unicode") from None
        except (StatementError, sqlite3.Error, ValueError, TypeError, OverflowError) as error:
            self.last_commit_failed = True
            raise StorageError(f"cannot save: {first_line(getattr(error, 'orig', error))}") from None
        except StorageError:
            self.last_commit_failed = True
            raise
        self.last_commit_failed = False

    def leave_contact(self, contact: str) -> None:
        """How to reach this server, for a database with no folder to leave a file in."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _write(self, batches: Iterable[Batch]) -> None:
        raise NotImplementedError

    def _in_order(self, key: ColumnElement[Any]) -> ColumnElement[Any]:
        return key

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._connection.begin():
            yield self._connection


class Database(AnyDatabase):
    """Opens the file, creating or upgrading it, and holds an exclusive lock until closed."""

    def __init__(self, path: Path, *, durable: bool = True, upgrades: bool = True) -> None:
        self.durable = durable
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise StorageError(f"cannot open {path}: {error.strerror}") from None
        self._path, self._lock = path, ExitStack()
        self._lock.enter_context(take_lock(path))
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"check_same_thread": False},
            json_serializer=as_json,
        )

        @event.listens_for(self._engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            # The driver's own transactions leave DDL out, so a crash could half-apply a migration.
            connection.isolation_level = None
            for pragma in ("journal_mode=WAL", f"synchronous={'FULL' if durable else 'OFF'}", *_PRAGMAS):
                connection.execute(f"PRAGMA {pragma}")

        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        try:
            with self._engine.begin() as connection:
                bring_up_to_date(connection, path, upgrades=upgrades)
            self._connection = self._engine.connect()
        except (DBAPIError, StorageError) as error:
            self._engine.dispose()
            self._lock.close()
            if isinstance(error, DBAPIError):
                raise StorageError(f"cannot open {path}: {error.orig}") from error
            raise
        self._files = Files.at(path)

    def commit(self, batches: Iterable[Batch]) -> None:
        try:
            if self._files != Files.at(self._path):
                self._put_back()
        except (OSError, sqlite3.Error, DBAPIError, StorageError) as error:
            self.last_commit_failed = True
            raise StorageError(f"cannot save: {self._path} was deleted or replaced, and {first_line(error)}") from None
        super().commit(batches)

    def _put_back(self) -> None:
        """SQLite goes on writing to a deleted file, and all of that would be lost at the next start."""
        path = self._path
        if Files.at(path).database not in (None, self._files.database):
            raise StorageError("another file has taken its place; restart the bot to use that one")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not is_in_use(path):  # the lock's file has gone too
            self._lock.enter_context(take_lock(path))
        if not self._connection.closed:
            write_again(self._connection, path, close=self._disconnect)
            self._files = Files.at(path)._replace(log=-1)  # so that a failure to connect is tried again
            log.warning("%s was deleted while in use. It has been written again, with nothing lost.", path)
        self._connection = self._engine.connect()
        self._files = Files.at(path)

    def _disconnect(self) -> None:
        self._connection.close()
        self._engine.dispose()

    def _write(self, batches: Iterable[Batch]) -> None:
        driver = self._connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        with driver:  # commits, or else rolls back
            driver.execute("BEGIN")
            for model, rows, keys in batches:
                saving, deleting = _prepared(model)
                if rows:
                    driver.executemany(saving.sql, map(saving.values, rows))
                if keys:
                    driver.executemany(deleting.sql, [deleting.values({"key": key}) for key in keys])

    def close(self) -> None:
        self._disconnect()
        self._lock.close()


def open_database(location: Location, *, durable: bool = True, upgrades: bool = True) -> AnyDatabase:
    if isinstance(location, Path):
        return Database(location, durable=durable, upgrades=upgrades)
    from storage.postgres.database import PostgresDatabase

    return PostgresDatabase(location, durable=durable, upgrades=upgrades)


def as_json(value: object) -> str:
    return to_json(value).decode()


def first_line(error: BaseException | None) -> str:
    """The rest of PostgreSQL's message can quote a row, secrets and all."""
    return " ".join(str(error).partition("\n")[0].split())


def table_of(model: Model) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def check_revision(revision: str, location: Location, *, may_be_older: bool) -> None:
    if revision not in REVISIONS:
        raise StorageError(f"cannot open {location}: it was written by a newer gpudibs")
    if revision != NEWEST and not may_be_older:
        raise Outdated(f"{location} is in an older format, which the server upgrades when it starts")


def bring_up_to_date(connection: Connection, location: Location, *, upgrades: bool) -> None:
    """Within the caller's lock and transaction."""
    revision = schema.stored_revision(connection)
    if revision is None:
        schema.create(connection)
    elif revision != NEWEST:
        check_revision(revision, location, may_be_older=upgrades)
        schema.migrate(connection)


@cache
def _prepared(model: Model) -> tuple[Prepared, Prepared]:
    table, dialect = table_of(model), sqlite.dialect(json_serializer=as_json)
    return Prepared(upsert(sqlite.insert(table)), dialect), Prepared(delete(table), dialect)
