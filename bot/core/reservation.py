"""The records of a reservation, and of the negotiations over it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from bot.core.filters import ANY, Filter
from bot.core.stopwatch import Stopwatch
from bot.core.table import Record


@dataclass(frozen=True, slots=True)
class Request:
    """What someone asked for. At most one of `start`, `at_once` and `after` is set."""

    gpus: int
    length: timedelta
    node: str | None = None
    start: datetime | None = None
    at_once: bool = False
    until: datetime | None = None  # with `at_once`: a fixed end, which outranks `length`
    after: datetime | None = None
    deadline: datetime | None = None  # it must end by then
    note: str = ""
    extra: bool = False  # for GPUs already in use over the limit, so on top of the owner's other reservations
    wanted: Filter = ANY
    model: str | None = None  # never typed: it keeps a change to the model that it has on `node`


class Status(StrEnum):
    PENDING = "pending"
    SCHEDULED = "scheduled"
    ACTIVE = "active"
    ENDED = "ended"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Slot:
    node: str
    gpus: int
    start: datetime
    end: datetime
    model: str | None = None  # a key of `Node.models`

    @property
    def length(self) -> timedelta:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Objection:
    by: str
    reason: str
    stage: Literal["asked", "answered", "disputed", "overruled", "withdrawn"] = "asked"
    silence: Stopwatch = field(default_factory=Stopwatch)  # the owner's, from when they were told
    answered_by: str | None = None
    answer: str = ""
    changed: bool = False  # the answer was a change to the reservation
    escalated: bool = False
    times: int = 1  # how often this person has objected to this reservation

    @property
    def is_open(self) -> bool:
        return self.stage not in ("overruled", "withdrawn")


@dataclass(frozen=True, slots=True)
class Move:
    """What a claim asks of one reservation, and what its owner has said."""

    key: str
    owner: str
    old: Slot
    new: Slot
    silence_consents: bool = False
    silence: Stopwatch = field(default_factory=Stopwatch)  # from when the owner was told
    answer: Literal["awaited", "accepted", "consented by silence", "declined", "silent"] = "awaited"
    words: str = ""

    @property
    def delay(self) -> timedelta:
        return self.new.start - self.old.start

    @property
    def is_agreed(self) -> bool:
        return self.answer in ("accepted", "consented by silence")


@dataclass(frozen=True, slots=True)
class Claim:
    """A plan that meets a deadline by putting other reservations back."""

    slot: Slot
    moves: tuple[Move, ...]
    edition: int = 1  # goes up when it asks something new of anyone
    disputed: bool = False

    @property
    def first_start(self) -> datetime:
        return min([self.slot.start, *(move.old.start for move in self.moves)])

    @property
    def delay(self) -> timedelta:
        return sum((move.delay for move in self.moves), timedelta())

    def bookings(self, claimant: str) -> list[tuple[str, Slot]]:
        """The places that the plan takes, each with its owner."""
        return [(claimant, self.slot), *((move.owner, move.new) for move in self.moves)]

    def moves_of(self, owner: str) -> list[Move]:
        return [move for move in self.moves if move.owner == owner]


@dataclass(frozen=True, slots=True)
class Room:
    """Who is in a reservation's way, and who has been told so."""

    warned: tuple[str, ...] = ()  # when it was booked
    asked_before: tuple[str, ...] = ()  # in the half hour before its start
    asked_after: tuple[str, ...] = ()
    in_the_way: tuple[str, ...] = ()  # from that half hour on
    blocked: bool = False  # its owner was told that the GPUs were not there at the start
    displaced_by: tuple[str, ...] = ()  # the maintenance that leaves too few GPUs for it
    told_of: tuple[str, ...] = ()  # the maintenance of which its owner has heard
    called_off: bool = False  # it has its place back because an admin called that off


@dataclass(frozen=True, slots=True)
class Upkeep:
    """How well an active reservation is used, and what its owner has been told of that."""

    unused: Stopwatch = field(default_factory=Stopwatch)
    warning: Literal["none", "on its way", "given"] = "none"  # that it will be released
    snoozed_until: datetime | None = None
    underused: Stopwatch = field(default_factory=Stopwatch)
    underuse_told: bool = False
    end_noted: datetime | None = None  # the end whose last half hour has been dealt with
    excused: timedelta = timedelta()  # before it was approved: the time in which no admin could have answered


@dataclass(frozen=True, slots=True)
class Reservation(Record):
    number: int
    owner: str
    request: Request
    asked_at: datetime
    status: Status
    slot: Slot | None = None
    indices: tuple[int, ...] = ()
    short_notice: bool = False
    depends_on_jobs: bool = False
    start_told: bool = False
    card: str | None = None  # the card whose button made it, so that a second click can be recognised
    approved_by: str | None = None
    closed_by: str | None = None  # None: it ran its course, or lapsed
    reason: str = ""
    earlier_sizes: tuple[Slot, ...] = ()  # what it was up to each resize while active
    objections: tuple[Objection, ...] = ()  # each person's latest
    claim: Claim | None = None  # kept once it is settled
    moved_for: str | None = None  # the claim that last put it back
    moved_by_silence: bool = False
    declined: tuple[str, ...] = ()  # the claimants for whom its owner has refused to move it
    room: Room = field(default_factory=Room)
    upkeep: Upkeep = field(default_factory=Upkeep)

    @property
    def key(self) -> str:
        return f"R{self.number}"

    @property
    def tags(self) -> Iterable[str]:
        yield f"of {self.owner}"
        if self.slot:
            yield f"on {self.slot.node}"
            yield f"{self.status} on {self.slot.node}"
        else:
            yield "claim" if self.claim else "request"

    @property
    def live(self) -> bool:
        return self.status not in (Status.ENDED, Status.CANCELLED)

    @property
    def gpus(self) -> int:
        return (self.slot or self.request).gpus

    @property
    def placed(self) -> Slot:
        assert self.slot is not None
        return self.slot

    @property
    def place(self) -> Slot | None:
        """Where it is or, for a claim, where it would be."""
        return self.slot or (self.claim.slot if self.claim else None)

    @property
    def sizes(self) -> list[Slot]:
        """Its slot, cut at each resize while it was active."""
        earlier, last = self.earlier_sizes, self.placed
        return [*earlier, replace(last, start=earlier[-1].end) if earlier else last]

    @property
    def is_short(self) -> bool:
        """For an active one: some of its GPUs are not there."""
        return len(self.indices) < self.gpus

    @property
    def open_claim(self) -> Claim | None:
        return self.claim if self.status is Status.PENDING else None

    def objection_of(self, person: str) -> Objection | None:
        return next((objection for objection in self.objections if objection.by == person), None)


@dataclass(frozen=True, slots=True)
class Claimant(Record):
    person: str
    claimed_at: tuple[datetime, ...] = ()  # recent claims only

    @property
    def key(self) -> str:
        return self.person


@dataclass(frozen=True, slots=True)
class Run(Record):
    """A job started with `dibs run`, which has some of a reservation's GPUs to itself."""

    id: str
    person: str
    node: str
    reservation: str
    booked_it: bool  # and so releases it
    gpus: int
    asked_at: datetime
    heard_at: datetime | None  # None: its node is unknown, so its silence means nothing
    indices: tuple[int, ...] = ()
    began_at: datetime | None = None
    lapsed: bool = False  # silent for so long that its GPUs are no longer kept
    ended_at: datetime | None = None
    status: int | None = None

    @property
    def key(self) -> str:
        return self.id

    @property
    def tags(self) -> Iterable[str]:
        return (self.node,)

    @property
    def is_under_way(self) -> bool:
        return not (self.lapsed or self.ended_at)
