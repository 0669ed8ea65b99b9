"""One request for a page: who is looking, and which nodes and days they ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from math import ceil
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from bot.chat.links import Viewer
from bot.chat.wording.voice import Voice
from bot.chat.words import squashed
from bot.core.clock import DAY
from bot.core.node import Node
from bot.core.slurm.likeness import as_node, slurm_nodes
from bot.core.slurm.records import SlurmNode
from bot.core.state import Turn
from bot.core.tally import midnight
from bot.engine.engine import Engine

NODES_ON_A_PAGE = 10
LONGEST_PERIOD_DAYS = 732
_USUAL_PERIOD_DAYS = 30
_EARLIEST, _LATEST = date(2000, 1, 1), date(2199, 12, 31)


class BadQuery(Exception):
    """Its words are shown to the reader."""


@dataclass(frozen=True)
class NodePage:
    nodes: list[Node]
    number: int
    pages: int
    total: int


@dataclass(frozen=True)
class Visit:
    engine: Engine
    turn: Turn
    viewer: Viewer
    query: Mapping[str, str]

    @property
    def zone(self) -> ZoneInfo:
        return self.turn.policy.timezone

    @cached_property
    def voice(self) -> Voice:
        return Voice(self.turn, self.zone)

    @property
    def today(self) -> date:
        return self.turn.now.astimezone(self.zone).date()

    @property
    def whose_usage(self) -> str | None:
        """None: everyone's."""
        return None if self.viewer.is_admin else self.viewer.person.id

    def span(self, first: date, last: date) -> tuple[datetime, datetime]:
        return midnight(first, self.zone), midnight(last + DAY, self.zone)

    def link(self, **changes: object) -> str:
        """To this page, with some of its query changed or, for None, dropped."""
        return "?" + urlencode({name: value for name, value in {**self.query, **changes}.items() if value})

    def node_page(self) -> NodePage:
        wanted = squashed(self.query.get("node", "").strip().lower())
        every: list[Node | SlurmNode] = [*self.turn.state.nodes_in_order(), *slurm_nodes(self.turn)]
        found = [node for node in every if not wanted or wanted in squashed(node.name.lower())]
        pages = max(1, ceil(len(found) / NODES_ON_A_PAGE))
        number = min(self.count("page", 1), pages)
        shown = found[(number - 1) * NODES_ON_A_PAGE :][:NODES_ON_A_PAGE]
        return NodePage([n if isinstance(n, Node) else as_node(self.turn, n) for n in shown], number, pages, len(found))

    def period(self) -> tuple[date, date]:
        """The first and the last day."""
        last = self.day("to") or self.today
        first = self.day("from") or last - (self.count("days", _USUAL_PERIOD_DAYS) - 1) * DAY
        if first > last:
            raise BadQuery("That period ends before it begins.")
        if (last - first).days >= LONGEST_PERIOD_DAYS:
            raise BadQuery(f"A period may have up to {LONGEST_PERIOD_DAYS} days.")
        return first, last

    def count(self, name: str, default: int) -> int:
        text = self.query.get(name, "").strip() or str(default)
        if not (text.isdecimal() and len(text) <= 4 and int(text)):
            raise BadQuery(f"“{name}” must be a number from 1 to 9999.")
        return int(text)

    def day(self, name: str) -> date | None:
        if not (text := self.query.get(name, "").strip()):
            return None
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise BadQuery(f"“{name}” must be a date, such as {self.today}.") from None
        if not _EARLIEST <= day <= _LATEST:
            raise BadQuery(f"“{name}” must be in the years {_EARLIEST.year} to {_LATEST.year}.")
        return day
