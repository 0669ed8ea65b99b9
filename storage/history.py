"""The tables of what ran, and reading them. Instants are Unix seconds, and amounts are GPU-seconds."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

from sqlalchemy import BigInteger, Connection, Integer, func, select
from sqlmodel import JSON, Field, SQLModel

from storage.database import Model, Row, table_of
from storage.tables import MaintenanceRow, ReservationRow

_SERIAL: Any = BigInteger().with_variant(Integer, "sqlite")  # where only an INTEGER key counts up by itself


class StintRow(SQLModel, table=True):
    __tablename__ = "stints"
    number: int | None = Field(default=None, primary_key=True, sa_type=_SERIAL)
    node: str
    gpu: int
    holder: str  # empty: owner unknown
    start: int = Field(sa_type=BigInteger)
    end: int = Field(sa_type=BigInteger, index=True)


class SpellRow(SQLModel, table=True):
    __tablename__ = "spells"
    number: int | None = Field(default=None, primary_key=True, sa_type=_SERIAL)
    node: str
    gpus: int
    start: int = Field(sa_type=BigInteger)
    end: int = Field(sa_type=BigInteger, index=True)


class OpenSpellRow(SQLModel, table=True):
    __tablename__ = "open_spells"
    node: str = Field(primary_key=True)
    gpus: int
    start: int = Field(sa_type=BigInteger)


class DayRow(SQLModel, table=True):
    """A day that has been rolled up, with an amount for each of its hours."""

    __tablename__ = "days"
    start: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    end: int = Field(sa_type=BigInteger)
    day: date
    held: Any = Field(sa_type=JSON)
    known: Any = Field(sa_type=JSON)


class ShareRow(SQLModel, table=True):
    """One holder's part of the day that has this `start`."""

    __tablename__ = "shares"
    start: int = Field(primary_key=True, sa_type=BigInteger)
    holder: str = Field(primary_key=True, index=True)
    reserved: int = Field(sa_type=BigInteger)
    used: int = Field(sa_type=BigInteger)
    used_reserved: int = Field(sa_type=BigInteger)


_stints, _spells, _days, _shares = table_of(StintRow), table_of(SpellRow), table_of(DayRow), table_of(ShareRow)


def stints(
    connection: Connection,
    since: int,
    until: int,
    holders: Collection[str] | None,
    nodes: Collection[str] | None = None,
) -> Sequence[Any]:
    query = select(*_stints.c["node", "gpu", "holder", "start", "end"])
    if nodes is not None:
        query = query.where(_stints.c.node.in_(nodes))
    if holders is not None:
        query = query.where(_stints.c.holder.in_(holders))
    return connection.execute(query.where(_stints.c.end > since, _stints.c.start < until)).all()


def spells(connection: Connection, since: int, until: int) -> Sequence[Any]:
    query = select(*_spells.c["node", "gpus", "start", "end"])
    return connection.execute(query.where(_spells.c.end > since, _spells.c.start < until)).all()


def first_start(connection: Connection) -> int | None:
    first: int | None = connection.scalar(select(func.min(_days.c.start)))
    return first or connection.scalar(select(func.min(_spells.c.start)))


def rolled_until(connection: Connection) -> int | None:
    end: int | None = connection.scalar(select(_days.c.end).order_by(_days.c.start.desc()).limit(1))
    return end


def days(connection: Connection, since: int, until: int, *columns: str) -> Sequence[Any]:
    """Those that start in that time, in order."""
    query = select(*_days.c[columns]).where(_days.c.start >= since, _days.c.start < until)
    return connection.execute(query.order_by(_days.c.start)).all()


def shares(connection: Connection, since: int, until: int, holders: Collection[str] | None) -> Sequence[Any]:
    query = _shares.select().where(_shares.c.start >= since, _shares.c.start < until)
    if holders is not None:
        query = query.where(_shares.c.holder.in_(holders))
    return connection.execute(query).all()


def shares_named(connection: Connection, prefix: str, since: int) -> Sequence[Any]:
    """The start and the holder of each, for holders whose names begin so."""
    query = select(*_shares.c["start", "holder"]).where(_shares.c.start >= since, _shares.c.holder.startswith(prefix))
    return connection.execute(query).all()


def ended_before(connection: Connection, model: Model, moment: int, most: int) -> list[Any]:
    """The keys of stints or spells."""
    table = table_of(model)
    return list(connection.scalars(select(table.c.number).where(table.c.end < moment).limit(most)))


def reservations(
    connection: Connection, since: datetime, until: datetime, owner: str | None, nodes: Collection[str] | None = None
) -> list[Row]:
    table = table_of(ReservationRow)
    query = table.select().where(table.c.slot_end > since, table.c.slot_start < until, table.c.status != "cancelled")
    if nodes is not None:
        query = query.where(table.c.slot_node.in_(nodes))
    if owner:
        query = query.where(table.c.owner == owner)
    return [dict(row) for row in connection.execute(query.order_by(table.c.slot_start, table.c.number)).mappings()]


def maintenance(connection: Connection, since: datetime, until: datetime) -> list[Row]:
    table = table_of(MaintenanceRow)
    query = table.select().where(table.c.end > since, table.c.start < until, table.c.start < table.c.end)
    return [dict(row) for row in connection.execute(query.order_by(table.c.start, table.c.number)).mappings()]
