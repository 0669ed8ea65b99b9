"""One SQLite file with one writer. Rows go in and out as dictionaries."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from filelock import BaseFileLock, FileLock, Timeout
from pydantic_core import to_json
from sqlalchemy import URL, ColumnElement, Connection, Executable, Table, bindparam, create_engine, event
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError
from sqlmodel import SQLModel, col

from storage.tables import EpisodeRow, MaintenanceRow, MessageRow, ReservationRow, WatchRow

T = TypeVar("T")
Row = dict[str, Any]
Model = type[SQLModel]

_STILL_OPEN: dict[Model, ColumnElement[bool]] = {
    ReservationRow: col(ReservationRow.status).in_(["pending", "scheduled", "active"]),
    EpisodeRow: col(EpisodeRow.closed_at).is_(None),
    WatchRow: col(WatchRow.over).is_(False),
    MaintenanceRow: col(MaintenanceRow.over).is_(False),
}


class StorageError(Exception):
    pass


class InUse(StorageError):
    pass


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


def is_in_use(path: Path) -> bool:
    try:
        if not Path(f"{path}.lock").exists():  # trying the lock would create it
            return False
        with take_lock(path):
            return False
    except InUse:
        return True
    except OSError as error:
        raise StorageError(f"cannot open {path}: {error.strerror}") from None


class Database:
    """Opens the file, creating or upgrading it, and holds an exclusive lock until closed."""

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.durable = durable
        self.last_commit_failed = False
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise StorageError(f"cannot open {path}: {error.strerror}") from None
        self._lock = ExitStack()
        self._lock.enter_context(take_lock(path))
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"check_same_thread": False},
            json_serializer=lambda value: to_json(value).decode(),
        )

        @event.listens_for(self._engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            # The driver's own transactions leave DDL out, so a crash could half-apply a migration.
            connection.isolation_level = None
            for pragma in ("journal_mode=WAL", f"synchronous={'FULL' if durable else 'OFF'}", "foreign_keys=ON"):
                connection.execute(f"PRAGMA {pragma}")

        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        try:
            with self._engine.begin() as connection:
                command.upgrade(migration_config(connection), "head")
            self._connection = self._engine.connect()
        except (DBAPIError, CommandError) as error:
            self._engine.dispose()
            self._lock.close()
            cause = error.orig if isinstance(error, DBAPIError) else "it was written by a newer gpudibs"
            raise StorageError(f"cannot open {path}: {cause}") from error

    def load(self, model: Model, *, history_too: bool = False) -> list[Row]:
        table = table_of(model)
        query = table.select().order_by(
            col(MessageRow.created_at) if model is MessageRow else table.primary_key.columns[0]
        )
        if model in _STILL_OPEN and not history_too:
            query = query.where(_STILL_OPEN[model])
        with self._connection.begin():
            return [dict(row) for row in self._connection.execute(query).mappings()]

    def get(self, model: Model, key: object) -> Row:
        table = table_of(model)
        query = table.select().where(table.primary_key.columns[0] == key)
        with self._connection.begin():
            return dict(self._connection.execute(query).mappings().one())

    def read(self, query: Callable[[Connection], T]) -> T:
        """On a connection of its own, so that it holds up no commit."""
        try:
            with self._engine.connect() as connection:
                return query(connection)
        except DBAPIError as error:
            raise StorageError(f"cannot read: {error.orig}") from None

    def commit(self, batches: Iterable[tuple[Model, list[Row], list[str]]]) -> None:
        """In one transaction and in order: for each table, save these rows and delete those keys."""
        try:
            with self._connection.begin():
                for model, rows, keys in batches:
                    if rows:
                        self._connection.execute(_upsert(model), rows)
                    if keys:
                        self._connection.execute(_delete(model), [{"key": key} for key in keys])
        except DBAPIError as error:
            self.last_commit_failed = True
            raise StorageError(f"cannot save: {error.orig}") from None
        self.last_commit_failed = False

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()
        self._lock.close()


def table_of(model: Model) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def known_revisions() -> set[str]:
    return {script.revision for script in ScriptDirectory.from_config(migration_config(None)).walk_revisions()}


def migration_config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "storage:migrations")
    return config


@cache
def _upsert(model: Model) -> Executable:
    table = table_of(model)
    statement = insert(table)
    # Setting a key, even to itself, would make SQLite scan every table that refers to it.
    values = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
    return statement.on_conflict_do_update(list(table.primary_key), set_=values)


@cache
def _delete(model: Model) -> Executable:
    table = table_of(model)
    return table.delete().where(table.primary_key.columns[0] == bindparam("key"))
