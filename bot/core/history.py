"""What is kept of the past, and the questions that can be asked of it. Amounts are GPU-hours."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Protocol

from bot.core.audit import Entry, Search
from bot.core.clock import DAY
from bot.core.downtime import Maintenance
from bot.core.reservation import Reservation
from bot.core.table import Record

STINTS_LAST = 35 * DAY


@dataclass(frozen=True, slots=True)
class Stint(Record):
    """One holder's unbroken time on one GPU."""

    node: str
    gpu: int
    holder: str | None  # None: owner unknown
    start: datetime
    end: datetime


class HourOfUse(NamedTuple):
    """Over all nodes."""

    begins: datetime
    held: float
    known: float  # held or not, as far as nodes were reporting


class DayOfUse(NamedTuple):
    day: date  # in the lab's zone
    holder: str | None
    reserved: float  # while the node was reporting
    used: float
    used_reserved: float  # the part of `used` that the holder's reservations covered


class Total(NamedTuple):
    reserved: float = 0.0
    used: float = 0.0
    used_reserved: float = 0.0

    @property
    def larger(self) -> float:
        return max(self.reserved, self.used)


class Sums(NamedTuple):
    whole: Total
    by_day: dict[date, Total]
    by_holder: dict[str | None, Total]  # the heaviest user first


def total(uses: Iterable[DayOfUse | Total]) -> Total:
    reserved = used = used_reserved = 0.0
    for use in uses:
        reserved, used, used_reserved = reserved + use.reserved, used + use.used, used_reserved + use.used_reserved
    return Total(reserved, used, used_reserved)


class Past(Protocol):
    """Each answer reaches up to now, so it includes what is still running."""

    async def entries(self, search: Search) -> list[Entry]:
        """Newest first."""

    async def reservations(
        self, since: datetime, until: datetime, owner: str | None = None, nodes: Collection[str] | None = None
    ) -> list[Reservation]:
        """Those whose slot overlaps that time, cancelled ones apart, in order of their starts."""

    async def maintenance(self, since: datetime, until: datetime) -> list[Maintenance]: ...

    async def stints(self, since: datetime, until: datetime, nodes: Collection[str] | None = None) -> list[Stint]:
        """Cut to that time and to the last `STINTS_LAST`, in order of their starts."""

    async def hours(self, since: datetime, until: datetime) -> Iterator[HourOfUse]:
        """The hours of the lab's clock that overlap that time, in order, but for those in which nothing was known."""

    async def days(self, first: date, last: date, holder: str | None = None) -> list[DayOfUse]:
        """Everyone's, unless a holder is given."""

    async def sums(self, first: date, last: date, holder: str | None = None) -> Sums:
        """Of `days`, which a large lab has too many of to read one by one."""

    async def began(self) -> datetime | None:
        """When the record begins, to the day."""
