"""The outbox's records, and turning a turn's notices into them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import uuid4

from bot.chat.views import View
from bot.chat.wording import notices as wording
from bot.chat.wording.voice import Voice
from bot.core.clock import DAY
from bot.core.notices import CHANNEL
from bot.core.state import Turn
from bot.core.table import Record, Table, Tables

Place = dict[str, str]  # where in a chat service something is; only that service's code looks inside

_ABOUT_A_BREACH = ("over_limit", "last_spare", "reminder", "make_room")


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
        return (self.topic,) if self.topic else ()

    @property
    def is_waiting(self) -> bool:
        return self.unsent and (self.posted is not None or not self.moot)

    @property
    def is_finished(self) -> bool:
        return self.topic is None and not self.is_waiting

    @property
    def needs_attention(self) -> bool:
        """It is to be sent, or to be removed."""
        return self.is_waiting or self.is_finished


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


@dataclass
class Desk:
    """Writes one turn's messages to a draft of the mail."""

    turn: Turn
    mail: Mail
    announce_at: Place | None = None  # a thread of the channel, in place of a new post

    @property
    def voice(self) -> Voice:
        return Voice(self.turn, self.turn.policy.timezone)

    def send(
        self,
        kind: str,
        to: str,
        view: View,
        *,
        topic: str | None = None,
        origin: Place | None = None,
        fleeting: bool = False,
    ) -> None:
        message = Message(uuid4().hex, kind, to, view, self.turn.now, topic, origin, fleeting=fleeting)
        if origin is not None or to == CHANNEL or self.turn.state.member(to):
            self.mail.messages.put(message)
        else:
            self.give_up(message)

    def first_time(self, name: str, within: timedelta) -> bool:
        mark = self.mail.marks.get(name)
        if mark and self.turn.now < mark.until:
            return False
        self.mail.marks.put(Mark(name, self.turn.now + within))
        return True

    def write_up(self, nodes: Iterable[str]) -> None:
        """Send the turn's notices, and revise the messages on these nodes and on each topic that changed."""
        state = self.turn.state
        for notice in self.turn.notices:
            view, topic = wording.view_of(self.voice, notice)
            unsent = [m for m in self.mail.messages.tagged(topic or "") if m.posted is None and not m.is_finished]
            for to in notice.to:
                if not any(m.to == to and m.kind in wording.FOLLOWS_UP.get(notice.kind, ()) for m in unsent):
                    self.send(notice.kind, to, view, topic=topic, origin=self.announce_at if to == CHANNEL else None)
        topics: list[wording.Topic | None] = [state.nodes[name] for name in nodes]
        for changed in filter(None, [*topics, *state.reservations.changes.values(), *state.episodes.changes.values()]):
            for message in self.mail.messages.tagged(changed.key):
                # Removing it is left to whoever delivers, since an older version may be on its way right now.
                self.mail.messages.put(self._revised(message, changed))

    def _revised(self, message: Message, topic: wording.Topic) -> Message:
        if message.origin is not None and message.to != CHANNEL:
            # An answer stays as it was given, unless a later turn ends its reservation before it is sent.
            overtaken = not topic.live and self.mail.messages.changes.get(message.id) is None
            return replace(message, topic=message.topic if topic.live else None, moot=overtaken)
        worth = wording.worth_sending(self.turn, message.kind, message.created_at, topic)
        edited = message.kind in wording.EDITED_IN_PLACE
        view = wording.current_view(self.voice, message.kind, topic) if edited or worth == "yes" else message.view
        return replace(
            message,
            view=view,
            unsent=message.unsent or view != message.view,
            moot=worth != "yes",
            topic=message.topic if topic.live and (edited or worth != "never") else None,
        )

    def delivered(self, sent: Message, posted: Place | None) -> None:
        """`posted` is None if nothing was sent, or if what was sent cannot be edited."""
        if latest := self.mail.messages.get(sent.id):
            latest = replace(latest, posted=posted, unsent=latest.view != sent.view)
            if posted is None or latest.is_finished or latest.kind not in wording.EDITED_IN_PLACE:
                self.mail.messages.remove(sent.id)
            else:
                self.mail.messages.put(latest)

    def give_up(self, message: Message) -> None:
        self.mail.messages.remove(message.id)
        matters = message.posted is None and (message.to == CHANNEL or message.kind in _ABOUT_A_BREACH)
        if matters and self.turn.admins and self.first_time(f"unreachable {message.to}", DAY):
            if message.to == CHANNEL:
                view = wording.channel_unreachable(message.view)
            else:
                view = wording.unreachable(self.voice, message.to, message.view)
            for admin in self.turn.admins:
                self.send("unreachable", admin, view)

    def drop_expired_marks(self) -> None:
        for mark in self.mail.marks:
            if mark.until <= self.turn.now:
                self.mail.marks.remove(mark.name)
