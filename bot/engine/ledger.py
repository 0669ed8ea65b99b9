"""Reads history on the reader's thread: rolled-up days as they are stored, and the rest from stints."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from bot.core.clock import DAY, HOUR
from bot.core.history import STINTS_LAST, DayOfUse, HourOfUse, Stint, Sums, Total
from bot.core.model import UNLINKED
from bot.core.node import Node
from bot.core.recording import OpenSpell
from bot.core.reservation import Reservation, Slot
from bot.core.slurm.records import Allocation
from bot.core.tally import HOUR_S, Booked, Held, Spell, Tally, day_around, day_at, instant, joined, midnight, seconds
from bot.engine.courtesy import giving_way
from bot.engine.store import from_row
from storage import history as stored

K = TypeVar("K", bound=Hashable)
Day = tuple[date, int, int]  # with its start and end

_LONGEST_DAY_S = 26 * HOUR_S


@dataclass(frozen=True)
class Ledger:
    """What was in memory at `now`. The database is read later, so a stint may be in both, but never in neither."""

    now: int
    zone: ZoneInfo
    owners: dict[str, str] = field(default_factory=dict)  # people, by their accounts' names as unlinked holders
    running: list[tuple[OpenSpell, Node | Allocation]] = field(default_factory=list)
    unsaved_stints: list[Held] = field(default_factory=list)
    unsaved_spells: list[Spell] = field(default_factory=list)

    @property
    def stints_kept_from(self) -> int:
        return self.now - int(STINTS_LAST.total_seconds())

    def first_start(self, connection: Connection) -> int | None:
        starts = [stored.first_start(connection), *(spell.start for spell in self._open_spells())]
        return min(filter(None, starts), default=None)

    def stints(
        self, connection: Connection, since: datetime, until: datetime, nodes: Collection[str] | None = None
    ) -> list[Stint]:
        first, last = max(seconds(since), self.stints_kept_from), min(seconds(until), self.now)
        every = self._stints(connection, first, last, None, nodes)
        spans = (((node, gpu, self._owner(who)), start, end) for node, gpu, who, start, end in every)
        found = sorted((start, end, *place) for place, start, end in joined(spans, first, last))
        return [Stint(node, gpu, who or None, instant(start), instant(end)) for start, end, node, gpu, who in found]

    def hours(self, connection: Connection, since: datetime, until: datetime) -> Iterator[HourOfUse]:
        first, last = seconds(since), seconds(until)
        days = [*stored.days(connection, first - _LONGEST_DAY_S, last, "start", "held", "known")]
        for day in self._not_rolled(connection, first, last):
            tally = self.tally(connection, day, shares=False)
            days.append((tally.start, tally.held, tally.known))
        return _hours_in(days, first - HOUR_S, until.timestamp())

    def days(self, connection: Connection, first: date, last: date, holder: str | None) -> list[DayOfUse]:
        dates, fresh = self._sources(connection, first, last, holder)
        by_day: dict[date, list[tuple[str, Sequence[int]]]] = defaultdict(list)
        for start, who, reserved, used, both in stored.shares(connection, dates, self._names_of(holder)):
            by_day[dates[start]].append((self._owner(who), (reserved, used, both)))
        for day, who, share in fresh:
            by_day[day].append((who, share))
        return [
            DayOfUse(day, who or None, reserved / HOUR_S, used / HOUR_S, both / HOUR_S)
            for day in sorted(by_day)
            for who, (reserved, used, both) in sorted(_added_up(by_day[day]).items())
        ]

    def sums(self, connection: Connection, first: date, last: date, holder: str | None) -> Sums:
        dates, fresh = self._sources(connection, first, last, holder)
        daily, own = (stored.shares_by(connection, by, dates, self._names_of(holder)) for by in ("start", "holder"))
        days = [(dates[start], share) for start, *share in daily] + [(day, share) for day, _, share in fresh]
        holders = _totals([(self._owner(who), share) for who, *share in own] + [each[1:] for each in fresh])
        heaviest_first = sorted(holders, key=lambda who: (-holders[who].used, -holders[who].reserved, who))
        whole = _totals((None, share) for _, share in days).get(None, Total())
        return Sums(whole, _totals(days), {who or None: holders[who] for who in heaviest_first})

    def outdated(self, connection: Connection, since: int, until: int, holder: str | None = None) -> list[Day]:
        """The rolled-up days that still have their stints, and on which an account ran that has since been linked."""
        days = stored.days(connection, max(since, self.stints_kept_from), until, "day", "start", "end")
        unlinked = stored.shares_named(connection, UNLINKED, [day.start for day in days], self._names_of(holder))
        starts = {start for start, name in unlinked if name in self.owners}
        return [(day, start, end) for day, start, end in days if start in starts]

    def tally(
        self, connection: Connection, day: Day, holder: str | None = None, *, hours: bool = True, shares: bool = True
    ) -> Tally:
        """Given a holder, only their share is whole."""
        (on, start, end), owners = day, self.owners
        stints: dict[str, list[Any]] = defaultdict(list)
        for node, gpu, who, since, until in giving_way(
            self._stints(connection, start, end, self._names_of(holder)), 800
        ):
            stints[node].append((node, gpu, owners.get(who, who), since, until))
        booked = _by_node(giving_way(_booked(connection, start, end, holder), 100) if shares else ())
        nodes = None if holder is None else booked.keys()
        spells = _by_node([*stored.spells(connection, start, end, nodes), *self._open_spells(nodes)])
        tally = Tally(on, start, min(end, self.now))
        for node in giving_way(stints.keys() | spells.keys(), 8):
            if hours:
                tally.add_hours(stints[node], spells[node])
            if shares:
                tally.add_shares(stints[node], spells[node], booked[node])
        return tally

    def rolled_until(self, connection: Connection) -> int:
        return stored.rolled_until(connection) or day_around(self.first_start(connection) or self.now, self.zone)[0]

    def _sources(
        self, connection: Connection, first: date, last: date, holder: str | None
    ) -> tuple[dict[int, date], list[tuple[date, str, list[int]]]]:
        """The days whose stored shares hold good, by their starts, and the shares of the other days."""
        since, until = seconds(midnight(first, self.zone)), seconds(midnight(last + DAY, self.zone))
        # Wider, since a day keeps the bounds that it had if the lab's zone is changed.
        wider = since - _LONGEST_DAY_S, until + _LONGEST_DAY_S
        dates = {start: day for start, day in stored.days(connection, *wider, "start", "day") if first <= day <= last}
        again = [day for day in self.outdated(connection, *wider, holder) if dates.pop(day[1], None)]
        return dates, [
            (day[0], who, share)
            for day in (*again, *self._not_rolled(connection, since, until))
            for who, share in self.tally(connection, day, holder, hours=False).shares.items()
            if holder in (None, who)
        ]

    def _not_rolled(self, connection: Connection, since: int, until: int) -> Iterator[Day]:
        start = max(self.rolled_until(connection), day_around(since, self.zone)[0])
        while start < min(until, self.now):
            end = day_around(start, self.zone)[1]
            yield day_at(start, self.zone), start, end
            start = end

    def _stints(
        self,
        connection: Connection,
        since: int,
        until: int,
        holders: Collection[str] | None,
        nodes: Collection[str] | None = None,
    ) -> list[Any]:
        found = [*stored.stints(connection, since, until, holders, nodes)]
        found += (stint for stint in self.unsaved_stints if nodes is None or stint.node in nodes)
        accounts = {name.removeprefix(UNLINKED) for name in holders or ()}
        for spell, node in giving_way(self.running, 50):
            if (nodes is None or spell.node in nodes) and (holders is None or not accounts.isdisjoint(node.tags)):
                found += spell.stints(node.holdings, self.now, UNLINKED.__add__)
        return found

    def _open_spells(self, nodes: Collection[str] | None = None) -> list[Spell]:
        running = (spell.until(self.now) for spell, _ in self.running if nodes is None or spell.node in nodes)
        return [*self.unsaved_spells, *running]

    def _owner(self, holder: str) -> str:
        """What an account did before it was linked is its owner's."""
        return self.owners.get(holder, holder)

    def _names_of(self, holder: str | None) -> set[str] | None:
        if holder is None:
            return None
        return {name for name, owner in ({holder: holder} | self.owners).items() if owner == holder}


def _hours_in(days: list[Any], after: float, before: float) -> Iterator[HourOfUse]:
    """One at a time, since a year's would take 2 MiB that the server does not get back."""
    for start, all_held, all_known in days:
        begins = instant(start)
        for held, known in zip(all_held, all_known, strict=True):
            if known and after < start < before:
                yield HourOfUse(begins, held / HOUR_S, known / HOUR_S)
            begins, start = begins + HOUR, start + HOUR_S


def _booked(connection: Connection, since: int, until: int, holder: str | None) -> Iterator[Booked]:
    for number, owner, was_resized, *slot in stored.slots(connection, instant(since), instant(until), holder):
        sizes = from_row(Reservation, stored.reservation(connection, number)).sizes if was_resized else [Slot(*slot)]
        for size in sizes:
            yield Booked(slot[0], size.gpus, owner, seconds(size.start), seconds(size.end))


def _by_node(records: Iterable[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record[0]].append(record)
    return grouped


def _added_up(shares: Iterable[tuple[K, Sequence[int]]]) -> dict[K, Sequence[int]]:
    sums: dict[K, Sequence[int]] = {}
    for key, share in shares:
        had = sums.get(key)
        sums[key] = [a + b for a, b in zip(had, share, strict=True)] if had else share
    return sums


def _totals(shares: Iterable[tuple[K, Sequence[int]]]) -> dict[K, Total]:
    return {key: Total(*(amount / HOUR_S for amount in share)) for key, share in _added_up(shares).items()}
