"""The lab's week in figures."""

from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from bot.core.audit import Entry, Search
from bot.core.clock import DAY
from bot.core.history import Past, Total
from bot.core.tally import midnight

_BREACHES = ("over_limit", "last_spare", "observed")
_COUNTED = (*_BREACHES, "escalation", "dispute", "released", "node_down", "undelivered")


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
    hours, sums = list(await past.hours(since, until)), await past.sums(first, last)
    entries = await past.entries(Search(kinds=_COUNTED, since=since, until=until))
    return Digest(
        held=sum(hour.held for hour in hours),
        known=sum(hour.known for hour in hours),
        everyone=sums.whole,
        holders=sums.by_holder,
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
