"""The statements that save and delete rows."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Delete, Dialect, Insert, Table, bindparam


def upsert(statement: Any) -> Insert:
    """Given either dialect's INSERT."""
    table = statement.table
    # Setting a key, even to itself, would make SQLite scan every table that refers to it.
    values = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
    either: Insert = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
    return either


def delete(table: Table) -> Delete:
    return table.delete().where(table.primary_key.columns[0] == bindparam("key"))


class Prepared:
    """For running on the driver itself. SQLAlchemy's work at each execution takes longer than SQLite's."""

    def __init__(self, statement: Insert | Delete, dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect)
        self.sql = str(compiled)
        self._converters: dict[str, Callable[[Any], Any] | None] = {
            name: compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect)
            for name in compiled.positiontup or ()
        }

    def values(self, row: dict[str, Any]) -> list[Any]:
        return [convert(row.get(name)) if convert else row.get(name) for name, convert in self._converters.items()]
