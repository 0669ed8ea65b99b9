"""The records of the lab and its people: their accounts, watches and breaches.

A *holder* is a person's id or, for a Unix account that is linked to nobody, `UNLINKED` plus the account's name.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.core.filters import ANY, Filter
from bot.core.table import Record

UNLINKED = "unix:"


@dataclass(frozen=True, slots=True)
class Lab(Record):
    """What there is only one of."""

    id: str = "lab"
    paused: bool = False
    last_reservation: int = 0
    up_at: datetime | None = None  # the last time at which the bot is known to have been running
    last_maintenance: int = 0
    link_key: str = ""  # signs the links to pages and feeds

    @property
    def key(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True)
class Person(Record):
    id: str
    name: str
    address: str  # how the chat service reaches them
    sign_in: str | None = None
    guest: bool = False
    member: bool = True

    @property
    def key(self) -> str:
        return self.id


LinkedBy = Literal["sign-in name", "code", "admin"]


@dataclass(frozen=True, slots=True)
class Link(Record):
    account: str
    person: str
    by: LinkedBy

    @property
    def key(self) -> str:
        return self.account

    @property
    def tags(self) -> Iterable[str]:
        return (self.person,)


@dataclass(frozen=True, slots=True)
class Pairing(Record):
    """A person's own word on an account, which outranks their sign-in name."""

    account: str
    person: str
    linked: bool

    @property
    def key(self) -> str:
        return self.account


@dataclass(frozen=True, slots=True)
class Ruling(Record):
    """An admin's word in chat on whose an account is, or that its jobs do not count."""

    account: str
    person: str | None
    exempt: bool = False

    @property
    def key(self) -> str:
        return self.account


@dataclass(frozen=True, slots=True)
class Feed(Record):
    """A person's calendar feed. Its link works for as long as the nonce stands."""

    person: str
    nonce: str

    @property
    def key(self) -> str:
        return self.person


@dataclass(frozen=True, slots=True)
class LinkCode(Record):
    """Held in memory only."""

    person: str
    code: str
    expires_at: datetime

    @property
    def key(self) -> str:
        return self.person

    @property
    def tags(self) -> Iterable[str]:
        return (self.code,)


@dataclass(frozen=True, slots=True)
class Visit(Record):
    """Where an account last let go of a GPU."""

    account: str
    node: str
    left_at: datetime

    @property
    def key(self) -> str:
        return self.account


@dataclass(frozen=True, slots=True)
class Watch(Record):
    """A wish to hear when GPUs become available."""

    person: str
    node: str | None
    gpus: int
    place: int  # in the order of asking
    expires_at: datetime
    found_on: str | None = None
    told_at: datetime | None = None
    over: bool = False
    wanted: Filter = ANY

    @property
    def key(self) -> str:
        return f"watch {self.person} {self.node or '-'} {self.wanted.typed}".rstrip()

    @property
    def tags(self) -> Iterable[str]:
        return f"of {self.person}", f"on {self.node or '-'}"

    @property
    def live(self) -> bool:
        return not self.over


Rule = Literal["over_limit", "last_spare"]


@dataclass(frozen=True, slots=True)
class HeldGpu:
    node: str
    gpu: int
    since: datetime
    idle: bool


@dataclass(frozen=True, slots=True)
class Evidence:
    held: tuple[HeldGpu, ...]  # oldest first
    allowance: int
    short_of_spares: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Episode(Record):
    """One holder's breach of one rule, from the first DM until it has been absent for an hour."""

    id: str
    rule: Rule
    holder: str
    node: str | None
    opened_at: datetime
    evidence: Evidence
    told_at: datetime | None = None
    reminded_at: datetime | None = None
    escalated_at: datetime | None = None
    snoozed_until: datetime | None = None
    contested: bool = False
    on_hold: bool = False  # the bot is paused, or cannot tell whether the breach goes on
    absent_since: datetime | None = None
    cleared: bool = False  # absent for longer than the gap between two jobs of a loop
    closed_at: datetime | None = None

    @property
    def key(self) -> str:
        return self.id

    @property
    def tags(self) -> Iterable[str]:
        return (self.holder,)

    @property
    def live(self) -> bool:
        return self.closed_at is None
