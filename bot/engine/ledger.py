"""Reads history on the reader's thread: rolled-up days as they are stored, and the rest from stints."""

import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from math import inf
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from bot.core.clock import DAY, HOUR
from bot.core.history import STINTS_LAST, DayOfUse, HourOfUse, Stint
from bot.core.model import UNLINKED, Node
from bot.core.recording import OpenSpell
from bot.core.reservation import Reservation
from bot.core.slurm.records import Allocation
from bot.core.tally import HOUR_S, Held, Spell, Tally, day_around, day_at, instant, joined, midnight, seconds
from bot.engine.store import from_row
from storage import history as stored

_LONGEST_DAY_S = 26 * HOUR_S


@dataclass(frozen=True)
class Ledger:
    """What was in memory at `now`. The database is read later, so a stint may be in both, but never in neither."""

    now: int
    zone: ZoneInfo
    links: dict[str, str] = field(default_factory=dict)  # people by account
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
        by_place = defaultdict(list)
        for node, gpu, holder, start, end in self._stints(connection, first, last, None, nodes):
            if max(start, first) < min(end, last) and (nodes is None or node in nodes):
                by_place[node, gpu, holder].append((max(start, first), min(end, last)))
        found = sorted((*interval, *place) for place, intervals in by_place.items() for interval in joined(intervals))
        return [Stint(node, gpu, who or None, instant(start), instant(end)) for start, end, node, gpu, who in found]

    def hours(self, connection: Connection, since: datetime, until: datetime) -> list[HourOfUse]:
        since, until = since.astimezone(UTC), until.astimezone(UTC)
        first, last = seconds(since), seconds(until)
        days = [*stored.days(connection, first - _LONGEST_DAY_S, last, "start", "held", "known")]
        days += ((t.start, t.held, t.known) for t in self._not_rolled(connection, first, last, None))
        found = []
        for start, all_held, all_known in days:
            begins = instant(start)
            for held, known in zip(all_held, all_known, strict=True):
                if known:
                    found.append((begins, held / HOUR_S, known / HOUR_S))
                begins += HOUR
        wanted = slice(bisect_right(found, (since - HOUR, inf)), bisect_left(found, (until,)))
        return list(map(HourOfUse._make, found[wanted]))

    def days(self, connection: Connection, first: date, last: date, holder: str | None) -> list[DayOfUse]:
        since, until = seconds(midnight(first, self.zone)), seconds(midnight(last + DAY, self.zone))
        # Wider, since a day keeps the bounds that it had if the lab's zone is changed.
        wider = since - _LONGEST_DAY_S, until + _LONGEST_DAY_S
        dates: dict[int, date] = dict(stored.days(connection, *wider, "start", "day"))
        again = [self.tally(connection, *day, holder) for day in self.outdated(connection) if day[0] in dates]
        fresh = [*again, *self._not_rolled(connection, since, until, holder)]
        redone = {tally.start for tally in again}
        rows = [row for row in stored.shares(connection, *wider, self._names_of(holder)) if row[0] not in redone]
        rows += ((tally.start, who, *share) for tally in fresh for who, share in tally.shares.items())
        dates.update((tally.start, tally.day) for tally in fresh)
        owners = {UNLINKED + account: person for account, person in self.links.items()}
        totals: dict[date, dict[str, tuple[int, int, int]]] = defaultdict(dict)
        for start, name, reserved, used, both in rows:
            shares, who = totals[dates[start]], owners.get(name, name)
            had = shares.get(who)
            shares[who] = (had[0] + reserved, had[1] + used, had[2] + both) if had else (reserved, used, both)
        return [
            DayOfUse(day, who or None, reserved / HOUR_S, used / HOUR_S, both / HOUR_S)
            for day in sorted(totals)
            if first <= day <= last
            for who, (reserved, used, both) in sorted(totals[day].items())
            if holder is None or who == holder
        ]

    def outdated(self, connection: Connection) -> list[tuple[int, int, date]]:
        """The rolled-up days that still have their stints, and on which an account ran that has since been linked."""
        unlinked = stored.shares_named(connection, UNLINKED, self.stints_kept_from)
        starts = {start for start, holder in unlinked if self._owner(holder) != holder}
        days = stored.days(connection, min(starts), max(starts) + 1, "start", "end", "day") if starts else ()
        return [(start, end, day) for start, end, day in days if start in starts]

    def tally(self, connection: Connection, start: int, end: int, day: date, holder: str | None = None) -> Tally:
        """Given a holder, only their share is whole."""
        by_node: dict[str, tuple[list[Any], list[Any], list[Reservation]]] = defaultdict(lambda: ([], [], []))
        for stint in self._stints(connection, start, end, self._names_of(holder)):
            by_node[stint[0]][0].append(stint)
        for row in stored.reservations(connection, instant(start), instant(end), holder):
            by_node[row["slot_node"]][2].append(from_row(Reservation, row))
        for spell in (*stored.spells(connection, start, end), *self._open_spells()):
            if holder is None or spell.node in by_node:
                by_node[spell.node][1].append(spell)
        tally = Tally(day, start, min(end, self.now))
        for count, records in enumerate(by_node.values(), 1):
            tally.add_node(*records)
            if count % 4 == 0:
                time.sleep(0)  # hands the interpreter to the event loop, which would otherwise wait 5 ms each time
        return tally

    def _not_rolled(self, connection: Connection, since: int, until: int, holder: str | None) -> Iterator[Tally]:
        start = max(self.rolled_until(connection), day_around(since, self.zone)[0])
        while start < min(until, self.now):
            end = day_around(start, self.zone)[1]
            yield self.tally(connection, start, end, day_at(start, self.zone), holder)
            start = end

    def rolled_until(self, connection: Connection) -> int:
        return stored.rolled_until(connection) or day_around(self.first_start(connection) or self.now, self.zone)[0]

    def _stints(
        self,
        connection: Connection,
        since: int,
        until: int,
        holders: Collection[str] | None,
        nodes: Collection[str] | None = None,
    ) -> list[Any]:
        found = [*stored.stints(connection, since, until, holders, nodes), *self.unsaved_stints]
        for spell, node in self.running:
            if holders is None or any(UNLINKED + account in holders for account in node.tags):
                found += spell.stints(node.holdings, self.now, UNLINKED.__add__)
        return [(node, gpu, self._owner(holder), start, end) for node, gpu, holder, start, end in found]

    def _open_spells(self) -> list[Spell]:
        return [*self.unsaved_spells, *(spell.until(self.now) for spell, _ in self.running)]

    def _owner(self, holder: str) -> str:
        """What an account did before it was linked is its owner's."""
        return self.links.get(holder.removeprefix(UNLINKED), holder) if holder.startswith(UNLINKED) else holder

    def _names_of(self, holder: str | None) -> set[str] | None:
        if holder is None:
            return None
        return {holder, *(UNLINKED + account for account, person in self.links.items() if person == holder)}
