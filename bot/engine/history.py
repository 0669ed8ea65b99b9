"""Answers questions about the past, from the database and from what is still running."""

from dataclasses import asdict
from datetime import date, datetime
from functools import partial

from bot.core.audit import Entry, Search
from bot.core.downtime import Maintenance
from bot.core.history import DayOfUse, HourOfUse, Stint
from bot.core.reservation import Reservation
from bot.engine.writer import Writer
from storage import audit


class History:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    async def entries(self, search: Search) -> list[Entry]:
        rows = await self._writer.store.read(partial(audit.entries, **asdict(search)))
        return [Entry(**{name: value for name, value in row.items() if name != "number"}) for row in rows]

    async def reservations(self, since: datetime, until: datetime, owner: str | None = None) -> list[Reservation]:
        raise NotImplementedError

    async def maintenance(self, since: datetime, until: datetime) -> list[Maintenance]:
        raise NotImplementedError

    async def stints(self, since: datetime, until: datetime) -> list[Stint]:
        raise NotImplementedError

    async def hours(self, since: datetime, until: datetime) -> list[HourOfUse]:
        raise NotImplementedError

    async def days(self, first: date, last: date, holder: str | None = None) -> list[DayOfUse]:
        raise NotImplementedError
