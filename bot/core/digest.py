"""Sums over history: a person's use, and the lab's week."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bot.core.audit import Entry, Search
from bot.core.clock import DAY
from bot.core.history import DayOfUse, Past
from bot.core.tally import midnight

_BREACHES = ("over_limit", "last_spare", "observed")
_COUNTED = (*_BREACHES, "escalation", "dispute", "released", "node_down", "undelivered")


class Total(NamedTuple):
    reserved: float
    used: float
    used_reserved: float


def total(days: Iterable[DayOfUse]) -> Total:
    reserved = used = used_reserved = 0.0
    for day in days:
        reserved, used, used_reserved = reserved + day.reserved, used + day.used, used_reserved + day.used_reserved
    return Total(reserved, used, used_reserved)


def by_holder(days: Iterable[DayOfUse]) -> dict[str | None, Total]:
    """The heaviest user first."""
    grouped = defaultdict(list)
    for day in days:
        grouped[day.holder].append(day)
    totals = {holder: total(own) for holder, own in grouped.items()}
    return dict(sorted(totals.items(), key=lambda item: (-item[1].used, -item[1].reserved, item[0] or "")))


@dataclass(frozen=True)
class Digest:
    held: float
    known: float
    everyone: Total
    holders: dict[str | None, Total]
    breaches: int
    escalations: int
    disputes: int
    no_shows: int
    outages: list[str]  # a node's name for each
    undelivered: int

    @property
    def is_empty(self) -> bool:
        return not (self.holders or self.breaches or self.disputes or self.no_shows or self.outages or self.undelivered)


async def sum_up(past: Past, first: date, last: date, zone: ZoneInfo) -> Digest:
    since, until = midnight(first, zone), midnight(last + DAY, zone)
    hours, days = await past.hours(since, until), await past.days(first, last)
    entries = await past.entries(Search(kinds=_COUNTED, since=since, until=until))
    return Digest(
        held=sum(hour.held for hour in hours),
        known=sum(hour.known for hour in hours),
        everyone=total(days),
        holders=by_holder(days),
        # One that was recorded during a pause, and told of after it, is one episode.
        breaches=len({entry.topic for entry in entries if entry.kind in _BREACHES}),
        escalations=len(_topics(entries, "escalation")),
        disputes=len(_topics(entries, "dispute")),
        no_shows=len(_topics(entries, "released")),
        outages=_topics(entries, "node_down"),
        undelivered=sum(entry.kind == "undelivered" for entry in entries),
    )


def _topics(entries: list[Entry], kind: str) -> list[str]:
    """One for each notice, however many were sent it."""
    return [topic for topic, _ in sorted({(entry.topic or "", entry.at) for entry in entries if entry.kind == kind})]
