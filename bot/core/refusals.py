"""The reasons for which the rules turn a command down. A refused command changes nothing."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from bot.core.downtime import Maintenance
from bot.core.filters import ANY, Filter
from bot.core.reservation import Request, Reservation, Slot

Verb = Literal[
    "reserve",
    "move",
    "resize",
    "extend",
    "cancel",
    "release",
    "snooze",
    "object",
    "keep",
    "withdraw",
    "escalate",
    "accept",
    "decline",
    "approve",
    "deny",
]
Why = Literal[
    "not placed",
    "not pending",
    "started",
    "not near",
    "same place",
    "same size",
    "not later",
    "too long",
    "past deadline",
    "needs approval",
    "own reservation",
    "objected already",
    "objected enough",
    "no objection",
    "nothing to answer",
    "escalated already",
    "no claim",
    "not asked",
    "answered already",
    "plan changed",
    "plan is whole",
]


class Refusal(Exception):
    elsewhere: tuple[str, str] | None = None  # the title and the command of an offer that the rules know nothing of


class AdminsOnly(Refusal):
    pass


class NoWatch(Refusal):
    pass


@dataclass
class CameLate(Refusal):
    command: str
    overtaken: bool  # by a later one of its sender's


@dataclass
class NoSuchReservation(Refusal):
    key: str


@dataclass
class NoSuchMaintenance(Refusal):
    key: str
    is_over: bool


@dataclass
class Over(Refusal):
    """It is history, which the rules do not hold."""

    number: int


@dataclass
class WhichOne(Refusal):
    verb: Verb
    choices: list[Reservation]


@dataclass
class NotYours(Refusal):
    reservation: Reservation


@dataclass
class DoesNotApply(Refusal):
    """Not to this reservation, as it now stands."""

    why: Why
    reservation: Reservation


@dataclass
class AlreadyBooked(Refusal):
    reservation: Reservation


@dataclass
class NoSuchGpus(Refusal):
    """No node that was asked for has reported, or has that many working GPUs."""

    request: Request
    most: int


@dataclass
class NoMatch(Refusal):
    verb: str
    wanted: Filter
    node: str | None


@dataclass
class NeverAvailable(Refusal):
    node: str | None
    most: int
    wanted: Filter = ANY


@dataclass
class TooLong(Refusal):
    request: Request


@dataclass
class TooMany(Refusal):
    """Of one person's at a time. These bounds are far past honest use, and only stop a script that has run wild."""

    what: Literal["reservations", "requests", "runs", "watches"]
    most: int


@dataclass
class Obstacles:
    reservations: list[Reservation] = field(default_factory=list)
    claims: list[Reservation] = field(default_factory=list)
    jobs: list[tuple[str, str | None, int]] = field(default_factory=list)  # node, holder, unreserved GPUs
    own_limit: list[Reservation] = field(default_factory=list)
    most: int | None = None  # the asker's limit, if it is in the way
    rest: timedelta | None = None  # between two bursts, if that is in the way
    stale: list[str] = field(default_factory=list)
    maintenance: list[Maintenance] = field(default_factory=list)
    too_far: bool = False


@dataclass
class NoRoom(Refusal):
    verb: Verb
    request: Request
    subject: Reservation | None
    obstacles: Obstacles
    offers: list[Slot]


@dataclass
class DeadlineMissed(Refusal):
    request: Request
    obstacles: Obstacles
    earliest: Slot | None  # which ends too late
    fewer: Slot | None  # which ends in time


Limit = Literal["room", "deadline", "max_length", "approval"]


@dataclass
class CannotExtend(Refusal):
    reservation: Reservation
    wanted: datetime
    furthest: datetime
    limit: Limit
    obstacles: Obstacles
    rest: Request  # the added time, as a new reservation
    offers: list[Slot]  # for `rest`


@dataclass
class NoBreach(Refusal):
    """There is no breach message to which this answer applies, or it has had that answer."""

    verb: Literal["snooze", "wrong", "ask"]
    any_open: bool


@dataclass
class CannotLink(Refusal):
    why: Literal["not linked", "code from chat", "bad code", "root", "taken", "by admin"]
    account: str = ""


@dataclass
class WhichAccount(Refusal):
    own: list[str]


@dataclass
class CannotRun(Refusal):
    why: Literal[
        "no length", "own jobs", "unknown run", "reservation gone", "node unknown", "none available", "at the limit"
    ]
    reservation: str = ""
