"""Searching the audit log."""

from datetime import datetime

from sqlalchemy import Connection, or_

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
    query = table.select().order_by(table.c.number.desc()).limit(most)
    if person:
        query = query.where(or_(table.c.by == person, table.c.about == person))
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
    return [dict(row) for row in connection.execute(query).mappings()]
