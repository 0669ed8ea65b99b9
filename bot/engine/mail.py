"""The outbox's records."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.chat.views import View
from bot.core.clock import MINUTE
from bot.core.notices import CHANNEL
from bot.core.table import Record, Table, Tables

Place = dict[str, str]  # where in a chat service something is; only that service's code looks inside

LATE_AFTER = 5 * MINUTE
DETAIL = " | "  # in a topic, between a node's name and the path of a drive on it
NOTES = "#notes"  # the topic of the admins' cards for the day


@dataclass(frozen=True, slots=True)
class Message(Record):
    """Kept until it is delivered or, if it is edited in place, for as long as its `topic` lives."""

    id: str
    kind: str
    to: str
    view: View
    created_at: datetime
    topic: str | None = None
    origin: Place | None = None  # where the question was asked, for an answer
    posted: Place | None = None
    unsent: bool = True
    moot: bool = False  # no longer worth a new post
    fleeting: bool = False  # answers a question that changed nothing, so it is never stored

    @property
    def key(self) -> str:
        return self.id

    @property
    def tags(self) -> Iterable[str]:
        return (self.topic.partition(DETAIL)[0],) if self.topic else ()

    @property
    def is_waiting(self) -> bool:
        return self.unsent and (self.posted is not None or not self.moot)

    @property
    def is_finished(self) -> bool:
        return self.topic is None and not self.is_waiting

    @property
    def is_audited(self) -> bool:
        """Answers are on record with their commands."""
        return not self.fleeting and self.topic != NOTES and (self.origin is None or self.to == CHANNEL)

    @property
    def needs_attention(self) -> bool:
        """It is to be sent, or to be removed."""
        return self.is_waiting or self.is_finished

    def is_late(self, now: datetime) -> bool:
        """It has waited long, and has not been kept up to date meanwhile."""
        stands_as_written = self.topic is None or (self.origin is not None and self.to != CHANNEL)
        return stands_as_written and self.posted is None and now - self.created_at > LATE_AFTER


@dataclass(frozen=True, slots=True)
class Mark(Record):
    """Something that has been done, and must not be done again before `until`."""

    name: str
    until: datetime

    @property
    def key(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Address(Record):
    """Something that a chat service needs to remember, such as the id of a person's DM."""

    name: str
    value: str

    @property
    def key(self) -> str:
        return self.name


@dataclass(frozen=True)
class Mail(Tables):
    messages: Table[Message]
    marks: Table[Mark]
    addresses: Table[Address]
