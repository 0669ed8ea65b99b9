"""The reasons for which the rules turn a command down. A refused command changes nothing."""

from dataclasses import dataclass
from typing import Literal

from bot.core.model import Request, Reservation, Slot

Verb = Literal["reserve", "move", "approve", "deny", "cancel", "release"]


class Refusal(Exception):
    pass


class AdminsOnly(Refusal):
    pass


@dataclass
class NoSuchReservation(Refusal):
    key: str
    over: bool


@dataclass
class WhichOne(Refusal):
    verb: Verb
    choices: list[Reservation]


@dataclass
class NotYours(Refusal):
    reservation: Reservation


@dataclass
class WrongStatus(Refusal):
    verb: Verb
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
class TooLong(Refusal):
    request: Request


@dataclass
class Obstacles:
    reservations: list[Reservation]
    jobs: list[tuple[str, str | None, int]]  # node, holder, unreserved GPUs
    own_limit: list[Reservation]
    stale: list[str]
    too_far: bool


@dataclass
class NoRoom(Refusal):
    verb: Verb
    request: Request
    subject: Reservation | None
    obstacles: Obstacles
    offers: list[Slot]


@dataclass
class NoBreach(Refusal):
    """There is no breach message to which this answer applies, or it has had that answer."""

    verb: Literal["snooze", "wrong", "ask"]
    any_open: bool
