"""Everything that the rules know, and one turn of deciding on a draft of it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property
from operator import attrgetter

from bot.core.clock import MINUTE, floor_minute, round_up
from bot.core.downtime import Maintenance, out_at
from bot.core.memo import Memo
from bot.core.model import UNLINKED, Episode, Feed, Lab, Link, LinkCode, Pairing, Person, Ruling, Visit, Watch
from bot.core.node import DriveMark, Node
from bot.core.notices import BookingKind, BookingNotice, Notice
from bot.core.policy import Policy
from bot.core.reservation import Claim, Claimant, Reservation, Run, Status
from bot.core.slurm.records import Allocation, Cluster, SlurmWatch
from bot.core.table import Table, Tables

OFFERS_LAST = 15 * MINUTE
START = attrgetter("slot.start")
_ACTIVE_ON = f"{Status.ACTIVE} on "
_CALENDARS = Memo[list[Reservation]]()


def by_start(reservations: Iterable[Reservation]) -> list[Reservation]:
    """Those that are placed."""
    return sorted(filter(attrgetter("slot"), reservations), key=START)


@cache
def name_order(name: str) -> str:
    """A sort key that puts olvi-2 before olvi-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)


@dataclass(frozen=True)
class State(Tables):
    labs: Table[Lab]
    people: Table[Person]
    links: Table[Link]
    pairings: Table[Pairing]
    rulings: Table[Ruling]
    feeds: Table[Feed]
    codes: Table[LinkCode]
    visits: Table[Visit]
    nodes: Table[Node]
    reservations: Table[Reservation]
    maintenance: Table[Maintenance]
    claimants: Table[Claimant]
    watches: Table[Watch]
    runs: Table[Run]
    drive_marks: Table[DriveMark]
    episodes: Table[Episode]
    slurm_agents: Table[Node]  # login nodes, and those of Slurm's nodes that have an agent; never among `nodes`
    clusters: Table[Cluster]
    allocations: Table[Allocation]
    slurm_watches: Table[SlurmWatch]

    @property
    def lab(self) -> Lab:
        return self.labs.get("lab") or Lab()

    def member(self, person_id: str) -> Person | None:
        person = self.people.get(person_id)
        return person if person and person.member else None

    def holder_of(self, account: str) -> str:
        link = self.links.get(account)
        return link.person if link else UNLINKED + account

    def accounts_of(self, holder: str) -> list[str]:
        if holder.startswith(UNLINKED):
            account = holder.removeprefix(UNLINKED)
            return [] if self.links.get(account) else [account]
        return sorted(link.account for link in self.links.tagged(holder))

    def nodes_in_order(self) -> list[Node]:
        return sorted(self.nodes, key=lambda node: name_order(node.name))

    def nodes_held_by(self, holder: str) -> list[Node]:
        found = {node.name: node for account in self.accounts_of(holder) for node in self.nodes.tagged(account)}
        return [found[name] for name in sorted(found, key=name_order)]

    def reservations_of(self, owner: str) -> tuple[Reservation, ...]:
        return self.reservations.tagged(f"of {owner}")

    def reservations_on(self, node: str) -> tuple[Reservation, ...]:
        return self.reservations.tagged(f"on {node}")

    def calendar_of(self, node: str) -> list[Reservation]:
        """Its reservations by their starts, so that a look at the next hours need not go through them all."""
        return self._calendar(f"on {node}")

    def calendar_for(self, owner: str) -> list[Reservation]:
        return self._calendar(f"of {owner}")

    def _calendar(self, tag: str) -> list[Reservation]:
        found = self.reservations.tagged(tag)
        return _CALENDARS.get(tag, (found,), by_start, found)

    def begun_by(self, node: str, moment: datetime) -> list[Reservation]:
        calendar = self.calendar_of(node)
        return calendar[: bisect_right(calendar, moment, key=START)]

    def active_on(self, node: str) -> list[Reservation]:
        return sorted(self.reservations.tagged(_ACTIVE_ON + node), key=lambda r: r.number)

    def pending(self) -> tuple[Reservation, ...]:
        return self.reservations.tagged("request") + self.reservations.tagged("claim")

    def open_claims(self) -> list[tuple[Reservation, Claim]]:
        return [(r, r.claim) for r in sorted(self.reservations.tagged("claim"), key=lambda r: r.number) if r.claim]

    def runs_on(self, node: str) -> list[Run]:
        return sorted(self.runs.tagged(node), key=lambda run: (run.asked_at, run.id))

    def watches_on(self, node: str) -> list[Watch]:
        """In the order of asking, and with those that any node would satisfy."""
        return sorted(self.watches.tagged(f"on {node}") + self.watches.tagged("on -"), key=lambda watch: watch.place)


@dataclass
class Turn:
    """The rules write to the draft `state` and to `notices`. Nothing is real until the engine commits it."""

    policy: Policy
    state: State
    now: datetime
    notices: list[Notice] = field(default_factory=list)
    typed_on: str | None = None  # the node whose agent vouches for the sender

    @property
    def admins(self) -> tuple[str, ...]:
        return tuple(sorted(admin for admin in self.policy.admins if self.state.member(admin)))

    def is_admin(self, person: str) -> bool:
        """Never on a node's word, since whoever has root there can speak as anyone."""
        return person in self.policy.admins and self.typed_on is None

    @cached_property
    def notice_ends(self) -> datetime:
        return self.policy.notice_from(floor_minute(self.now))

    def for_offers(self) -> "Turn":
        """The end of the notice moves on with the clock, so a start offered right at it would soon stop fitting."""
        turn = replace(self)
        turn.notice_ends = self.policy.notice_from(round_up(self.now + OFFERS_LAST, 5 * MINUTE))
        return turn

    def tell(self, kind: BookingKind, reservation: Reservation, *to: str) -> None:
        self.notices.append(BookingNotice(kind, to, reservation))

    def is_exempt(self, account: str | None) -> bool:
        """From the limit and the spare."""
        ruling = self.state.rulings.get(account or "")
        return account in self.policy.ignore_users or (ruling is not None and ruling.exempt)

    def spare_on(self, node: Node) -> int:
        return self.policy.spare_on(node.name, len(node.gpus))

    def out_of_service(self, node: Node, moment: datetime | None = None) -> set[int]:
        windows = self.state.maintenance.tagged(node.name)
        return out_at(windows, node, moment or self.now) if windows else set()

    def retired(self, node: Node) -> set[int]:
        """The GPUs that are out of service until further notice."""
        return out_at([w for w in self.state.maintenance.tagged(node.name) if w.is_open_ended], node, self.now)

    def is_displaced(self, reservation: Reservation, moment: datetime) -> bool:
        """Whether maintenance keeps it from its GPUs at that moment."""
        windows = map(self.state.maintenance.get, reservation.room.displaced_by)
        return any(window and window.start <= moment < window.end for window in windows)
