"""Searching the audit log."""

from datetime import datetime

from sqlalchemy import Connection, union_all

from storage.database import Row, table_of
from storage.tables import EntryRow


def entries(
    connection: Connection,
    *,
    person: str | None,
    topic: str | None,
    about: str | None,
    kinds: tuple[str, ...],
    apart_from: tuple[str, ...],
    messages: tuple[str, ...],
    before: int | None,
    since: datetime | None,
    until: datetime | None,
    most: int | None,
) -> list[Row]:
    """Newest first."""
    table = table_of(EntryRow)
    query = table.select()
    if topic:
        query = query.where(table.c.topic == topic)
    if kinds:
        query = query.where(table.c.kind.in_(kinds))
    if about:
        query = query.where(table.c.about == about)
    if apart_from:
        query = query.where(table.c.kind.not_in(apart_from))
    if messages:
        query = query.where(table.c.message.in_(messages))
    if before is not None:
        query = query.where(table.c.number < before)
    if since:
        query = query.where(table.c.at >= since)
    if until:
        query = query.where(table.c.at < until)
    if person:  # in two halves, each of which an index gives in order, where with OR all would be read and sorted
        by_others = query.where(table.c.about == person, table.c.by.is_distinct_from(person))
        query = union_all(query.where(table.c.by == person), by_others).subquery().select()
    number = query.selected_columns.number
    order = number + 0 if since else number  # or SQLite would read the whole log in order, and not use the time's index
    return [dict(row) for row in connection.execute(query.order_by(order.desc()).limit(most)).mappings()]
