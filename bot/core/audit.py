"""The audit log: what was decided, by whom and on what evidence, and what became of each message about it."""

from dataclasses import dataclass
from datetime import datetime

DELIVERIES = ("delivered", "undelivered", "withdrawn")
DECISIONS_APART = ("delivered", "withdrawn")
NOT_MESSAGES = ("command", "refused", "cleared", "ended")
# These tell someone what their jobs are doing, or would have but for a pause.
REST_ON_EVIDENCE = (
    "over_limit",
    "last_spare",
    "reminder",
    "heads_up",
    "make_room",
    "idle",
    "leftover",
    "underused",
    "maintenance_ahead",
    "observed",
)


@dataclass(frozen=True, slots=True)
class Entry:
    """`kind` is "command", "refused", "delivered" and the like or, for a message of the bot's own, that message's."""

    at: datetime
    kind: str
    text: str  # the first line stands by itself
    by: str | None = None  # None: the bot, or whoever ran `gpudibs` on its server
    about: str | None = None  # the holder whom it concerns, or the reader of a message
    topic: str | None = None  # the key of a reservation, a node or the like
    message: str | None = None  # ties a message to the entries on its delivery
    number: int | None = None  # given when it is stored


@dataclass(frozen=True)
class Search:
    person: str | None = None  # by them, or about them
    topic: str | None = None
    about: str | None = None
    kinds: tuple[str, ...] = ()
    apart_from: tuple[str, ...] = ()  # kinds
    messages: tuple[str, ...] = ()
    before: int | None = None  # an entry's number
    since: datetime | None = None
    until: datetime | None = None
    most: int | None = None
