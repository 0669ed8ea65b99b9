"""Answers questions about the past, from the database and from what is still running."""

from collections.abc import Collection, Iterator
from dataclasses import asdict
from datetime import date, datetime
from functools import partial

from bot.core.audit import Entry, Search
from bot.core.downtime import Maintenance
from bot.core.history import DayOfUse, HourOfUse, Stint, Sums
from bot.core.model import UNLINKED
from bot.core.node import Node
from bot.core.recording import OpenSpell, spell_of
from bot.core.reservation import Reservation
from bot.core.slurm.records import Allocation
from bot.core.tally import instant, seconds
from bot.engine.ledger import Ledger
from bot.engine.rollup import next_step
from bot.engine.store import from_row
from bot.engine.writer import Writer
from storage import audit
from storage import history as stored


class History:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    async def entries(self, search: Search) -> list[Entry]:
        rows = await self._writer.store.read(partial(audit.entries, **asdict(search)))
        return [Entry(**row) for row in rows]

    async def reservations(
        self, since: datetime, until: datetime, owner: str | None = None, nodes: Collection[str] | None = None
    ) -> list[Reservation]:
        return await self._writer.store.read(
            lambda connection: [
                from_row(Reservation, row) for row in stored.reservations(connection, since, until, owner, nodes)
            ]
        )

    async def maintenance(self, since: datetime, until: datetime) -> list[Maintenance]:
        rows = await self._writer.store.read(partial(stored.maintenance, since=since, until=until))
        return [from_row(Maintenance, row) for row in rows]

    async def stints(self, since: datetime, until: datetime, nodes: Collection[str] | None = None) -> list[Stint]:
        return await self._writer.store.read(partial(self._ledger().stints, since=since, until=until, nodes=nodes))

    async def hours(self, since: datetime, until: datetime) -> Iterator[HourOfUse]:
        return await self._writer.store.read(partial(self._ledger().hours, since=since, until=until))

    async def days(self, first: date, last: date, holder: str | None = None) -> list[DayOfUse]:
        return await self._writer.store.read(partial(self._ledger().days, first=first, last=last, holder=holder))

    async def sums(self, first: date, last: date, holder: str | None = None) -> Sums:
        return await self._writer.store.read(partial(self._ledger().sums, first=first, last=last, holder=holder))

    async def began(self) -> datetime | None:
        start = await self._writer.store.read(self._ledger().first_start)
        return instant(start) if start else None

    async def roll_up(self) -> None:
        """Outside any turn, so commands go on meanwhile. It may be stopped at any point."""
        store, stale_after = self._writer.store, self._writer.policy.stale_after
        while batches := await store.read(partial(next_step, self._ledger(), stale_after)):
            await store.commit(batches)

    def _ledger(self) -> Ledger:
        writer = self._writer
        state, unsaved = writer.state, writer.recorder.unsaved
        owners = {UNLINKED + link.account: link.person for link in state.links}
        running: list[tuple[OpenSpell, Node | Allocation]] = [(spell_of(each), each) for each in state.allocations]
        running += ((spell, state.nodes[spell.node]) for spell in unsaved.open_spells)
        return Ledger(seconds(writer.clock()), writer.policy.timezone, owners, running, unsaved.stints, unsaved.spells)
