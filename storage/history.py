"""The tables of what ran, and reading them. Instants are Unix seconds, and amounts are GPU-seconds."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, Index, Integer, Select, cast, func, select
from sqlmodel import JSON, Field, SQLModel

from storage.database import Model, Row, table_of
from storage.tables import MaintenanceRow, ReservationRow

_SERIAL: Any = BigInteger().with_variant(Integer, "sqlite")  # where only an INTEGER key counts up by itself


class StintRow(SQLModel, table=True):
    __tablename__ = "stints"
    __table_args__ = (Index("ix_stints_holder", "holder", "end"), Index("ix_stints_node", "node", "end"))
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
    __table_args__ = ({"sqlite_with_rowid": False},)
    start: int = Field(primary_key=True, sa_type=BigInteger)
    holder: str = Field(primary_key=True, index=True)
    reserved: int = Field(sa_type=BigInteger)
    used: int = Field(sa_type=BigInteger)
    used_reserved: int = Field(sa_type=BigInteger)


_stints, _spells, _days, _shares = table_of(StintRow), table_of(SpellRow), table_of(DayRow), table_of(ShareRow)
_reservations = table_of(ReservationRow)


def stints(
    connection: Connection,
    since: int,
    until: int,
    holders: Collection[str] | None,
    nodes: Collection[str] | None = None,
) -> Sequence[Any]:
    query = select(*_stints.c["node", "gpu", "holder", "start", "end"])
    query = query.where(*_among(_stints.c.node, nodes), *_among(_stints.c.holder, holders))
    return connection.execute(query.where(_stints.c.end > since, _stints.c.start < until)).all()


def spells(connection: Connection, since: int, until: int, nodes: Collection[str] | None = None) -> Sequence[Any]:
    query = select(*_spells.c["node", "gpus", "start", "end"]).where(*_among(_spells.c.node, nodes))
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


def shares(connection: Connection, starts: Collection[int], holders: Collection[str] | None) -> Sequence[Any]:
    return connection.execute(_of_shares(_shares.select(), starts, holders)).all()


def shares_by(
    connection: Connection, column: str, starts: Collection[int], holders: Collection[str] | None
) -> Sequence[Any]:
    """Each start or each holder, with the sums of its amounts."""
    sums = (cast(func.sum(amount), BigInteger) for amount in _shares.c["reserved", "used", "used_reserved"])
    query = select(_shares.c[column], *sums).group_by(_shares.c[column])
    return connection.execute(_of_shares(query, starts, holders)).all()


def shares_named(
    connection: Connection, prefix: str, starts: Collection[int], holders: Collection[str] | None
) -> Sequence[Any]:
    """The start and the holder of each, for holders whose names begin so."""
    query = select(*_shares.c["start", "holder"]).where(_shares.c.holder.startswith(prefix))
    return connection.execute(_of_shares(query, starts, holders)).all()


def ended_before(connection: Connection, model: Model, moment: int, most: int) -> list[Any]:
    """The keys of stints or spells."""
    table = table_of(model)
    return list(connection.scalars(select(table.c.number).where(table.c.end < moment).limit(most)))


def reservations(
    connection: Connection, since: datetime, until: datetime, owner: str | None, nodes: Collection[str] | None = None
) -> list[Row]:
    query = _reservations.select().where(*_booked(since, until, owner), *_among(_reservations.c.slot_node, nodes))
    return [
        dict(row) for row in connection.execute(query.order_by(*_reservations.c["slot_start", "number"])).mappings()
    ]


def slots(connection: Connection, since: datetime, until: datetime, owner: str | None) -> Sequence[Any]:
    """As much of each reservation as adding up needs, which is far quicker to read."""
    columns = _reservations.c["number", "owner", "earlier_sizes", "slot_node", "slot_gpus", "slot_start", "slot_end"]
    return connection.execute(select(*columns).where(*_booked(since, until, owner))).all()


def reservation(connection: Connection, number: int) -> Row:
    return dict(connection.execute(_reservations.select().where(_reservations.c.number == number)).mappings().one())


def maintenance(connection: Connection, since: datetime, until: datetime) -> list[Row]:
    table = table_of(MaintenanceRow)
    query = table.select().where(table.c.end > since, table.c.start < until, table.c.start < table.c.end)
    return [dict(row) for row in connection.execute(query.order_by(table.c.start, table.c.number)).mappings()]


def _among(column: ColumnElement[Any], values: Collection[str] | None) -> list[ColumnElement[bool]]:
    return [] if values is None else [column.in_(values)]


def _of_shares(query: Select[Any], starts: Collection[int], holders: Collection[str] | None) -> Select[Any]:
    return query.where(_shares.c.start.in_(starts), *_among(_shares.c.holder, holders))


def _booked(since: datetime, until: datetime, owner: str | None) -> list[ColumnElement[bool]]:
    of = _reservations.c
    return [
        of.slot_end > since,
        of.slot_start < until,
        of.status != "cancelled",
        *([of.owner == owner] if owner else []),
    ]
