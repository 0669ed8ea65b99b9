"""Copying a SQLite database into an empty PostgreSQL one, in one transaction."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from psycopg.sql import SQL, Identifier
from psycopg.types.json import Json
from sqlalchemy import JSON, Connection, Table, func, inspect, literal_column, select
from sqlmodel import SQLModel

from storage import backups, history  # noqa: F401 (for its tables)
from storage.database import Database
from storage.errors import StorageError
from storage.location import PostgresUrl
from storage.postgres.connecting import Driver, naming
from storage.postgres.database import CONTACT_TABLE, upgrade, writing

_NOT_DATA = {"alembic_version", CONTACT_TABLE}


def copy_database(file: Path, url: PostgresUrl) -> dict[str, int]:
    """Returns each table's number of rows. Raises InUse if a server runs on either."""
    with (
        backups.cold_copy(file) as copy,
        closing(Database(copy, durable=False)) as source,  # it is the copy that is upgraded
        naming(f"cannot copy {file} to {url}"),
        writing(url) as (lease, target),
        target.begin(),
    ):
        target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        target.exec_driver_sql("SET LOCAL synchronous_commit = on")
        for name in sorted(set(inspect(target).get_table_names()) - _NOT_DATA):
            if lease.driver.execute(SQL("SELECT FROM {} LIMIT 1").format(Identifier(name))).rowcount:
                raise StorageError(f"{url} already holds data, in {name}; create an empty database and name that")
        names = source.read(lambda connection: set(inspect(connection).get_table_names()))
        if strange := names - _NOT_DATA - SQLModel.metadata.tables.keys():
            raise StorageError(f"{file} has tables that this gpudibs does not know: {', '.join(sorted(strange))}")
        upgrade(target, url)
        tables = SQLModel.metadata.sorted_tables
        counts = {table.name: source.read(partial(_copy, table, lease.driver, target)) for table in tables}
        target.exec_driver_sql(f"ANALYZE {', '.join(map(target.dialect.identifier_preparer.format_table, tables))}")
        return counts


def _copy(table: Table, driver: Driver, target: Connection, source: Connection) -> int:
    columns = SQL(", ").join(Identifier(column.name) for column in table.columns)
    is_json = [isinstance(column.type, JSON) for column in table.columns]
    query = table.select().order_by(literal_column("rowid")) if "rowid" in _names(target, table) else table.select()
    written = []
    with driver.cursor().copy(SQL("COPY {} ({}) FROM STDIN").format(Identifier(table.name), columns)) as stream:
        for row in source.execute(query):
            stream.write_row([Json(value) if json else value for value, json in zip(row, is_json, strict=True)])
            written.append(_fingerprint(row))
    if sorted(written) != sorted(map(_fingerprint, target.execute(table.select()))):
        raise StorageError(f"the rows of {table.name} did not read back as they were, so nothing was copied")
    if (counted := table.autoincrement_column) is not None and written:
        sequence = func.pg_get_serial_sequence(table.name, counted.name)
        target.execute(select(func.setval(sequence, func.greatest(func.max(counted), 1))))
    return len(written)


def _names(connection: Connection, table: Table) -> set[str]:
    return {column["name"] for column in inspect(connection).get_columns(table.name)}


def _fingerprint(row: Sequence[Any]) -> int:
    return hash(repr(row))
