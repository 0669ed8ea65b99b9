"""Turns a turn's notices into messages, keeps them up to date, and records what became of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import chain
from uuid import uuid4

from bot.chat.views import View
from bot.chat.wording import late
from bot.chat.wording import notices as wording
from bot.chat.wording.breaches import no_spare
from bot.chat.wording.notes import with_note
from bot.chat.wording.voice import Voice
from bot.core import hearing
from bot.core.clock import DAY
from bot.core.node import Node
from bot.core.notices import CHANNEL, DriveNotice, NodeNotice, Notice, TroubleNotice
from bot.core.reconcile import Subject
from bot.core.state import Turn
from bot.engine.auditor import Auditor
from bot.engine.mail import DETAIL, NOTES, Mail, Mark, Message, Place

MOST_LATE_JOBS = 3  # that one person is told of singly

_MUST_ARRIVE = (
    "announced",
    "over_limit",
    "last_spare",
    "reminder",
    "make_room",
    "leftover",
    "displaced",
    "maintenance_ahead",
)


@dataclass
class Desk:
    """Writes one turn's messages to a draft of the mail."""

    turn: Turn
    mail: Mail
    announce_at: Place | None = None  # a thread of the channel, in place of a new post

    @cached_property
    def auditor(self) -> Auditor:
        return Auditor(self.turn)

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
        self._post(Message(uuid4().hex, kind, to, view, self.turn.now, topic, origin, fleeting=fleeting))

    def first_time(self, name: str, within: timedelta) -> bool:
        mark = self.mail.marks.get(name)
        if mark and self.turn.now < mark.until:
            return False
        self.mail.marks.put(Mark(name, self.turn.now + within))
        return True

    def write_up(self, looked_at: Collection[Subject]) -> None:
        """Send the turn's notices, and revise the messages on each topic that may have changed."""
        state = self.turn.state
        changes = (
            table.changes.values() for table in (state.reservations, state.episodes, state.watches, state.maintenance)
        )
        topics: list[wording.Topic | None] = list(chain.from_iterable(changes))
        topics += state.slurm_agents.changes.values()
        for node in (state.nodes[key] for kind, key in looked_at if kind == "node"):
            topics += node, *state.maintenance.tagged(node.name)
        topics += (
            request for request in state.reservations.tagged("request") if ("reservation", request.key) in looked_at
        )
        latest = {topic.key: topic for topic in topics if topic}
        earlier = [(message, topic) for topic in latest.values() for message in self.mail.messages.tagged(topic.key)]
        renewed = set()
        for notice in self.turn.notices:
            view = wording.news(self.voice, notice)
            for to in notice.to:
                if view:
                    self.send(notice.kind, to, view, topic=_topic_of_news(notice))
                elif isinstance(notice, NodeNotice) and notice.kind == "no_spare":
                    self._note("no_spare", to, no_spare(self.voice, notice.node), notice.node.name)
                else:
                    topic = wording.topic_of(notice)
                    self._write(notice.kind, latest.get(topic.key, topic), to)
                    renewed.add((notice.kind, to, topic.key))
        for message, topic in earlier:
            # A card that had run its course stays as it is, rather than coming back to life beside the new one.
            is_spent = (
                message.posted is not None
                and not message.view.buttons
                and (message.kind, message.to, topic.key) in renewed
            )
            # Removing it is left to whoever delivers, since an older version may be on its way right now.
            self.mail.messages.put(replace(message, topic=None) if is_spent else self._revised(message, topic))
        self.auditor.silent_decisions()

    def _note(self, kind: str, admin: str, note: View, topic: str | None = None) -> None:
        """Only the day's first note is a new message. Later ones edit it."""
        self.auditor.message(kind, admin, note, topic, None)
        zone, card = self.turn.policy.timezone, None
        for message in (message for message in self.mail.messages.tagged(NOTES) if message.to == admin):
            if message.created_at.astimezone(zone).date() == self.turn.now.astimezone(zone).date():
                card = message
            else:
                self.mail.messages.put(replace(message, topic=None))
        if card:
            self.mail.messages.put(replace(card, view=with_note(self.voice, card.view, note), unsent=True))
        else:
            self.send(kind, admin, with_note(self.voice, None, note), topic=NOTES)

    def _write(self, kind: str, topic: wording.Topic, to: str) -> None:
        worth = wording.worth_sending(self.turn, kind, self.turn.now, topic, to)
        unsent = (m for m in self.mail.messages.tagged(topic.key) if m.posted is None and m.to == to)
        if worth == "never" or any(message.kind in wording.repeats(kind) for message in unsent):
            return
        view, key = wording.current_view(self.voice, kind, topic, to), topic.key if topic.live else None
        message = Message(uuid4().hex, kind, to, view, self.turn.now, key, moot=worth != "yes")
        self._post(replace(message, origin=self.announce_at if kind == "announced" else None), topic.key)

    def _post(self, message: Message, topic: str | None = None) -> None:
        if message.is_audited:
            self.auditor.message(message.kind, message.to, message.view, topic, message.id)
        if message.origin is not None or message.to == CHANNEL or self.turn.state.member(message.to):
            self.mail.messages.put(message)
        else:
            self._undelivered(message, "linked to no member of the team")

    def _revised(self, message: Message, topic: wording.Topic) -> Message:
        if message.origin is not None and message.to != CHANNEL:
            # An answer stays as it was given, unless a later turn ends its reservation before it is sent.
            overtaken = not topic.live and self.mail.messages.before(message.id) is not None
            return replace(message, topic=message.topic if topic.live else None, moot=overtaken)
        if message.kind in late.NODE_NEWS and isinstance(topic, Node):
            path = (message.topic or "").partition(DETAIL)[2]
            news = late.node_news(self.voice, message.kind, message.created_at, topic, path, message.to)
            if isinstance(news, View):
                return replace(message, view=news, moot=False)
            return replace(message, moot=True, topic=message.topic if news == "not now" else None)
        worth = wording.worth_sending(self.turn, message.kind, message.created_at, topic, message.to)
        edited = message.kind in wording.EDITED_IN_PLACE
        redrawn = edited or worth == "yes"
        view = wording.current_view(self.voice, message.kind, topic, message.to) if redrawn else message.view
        return replace(
            message,
            view=view,
            unsent=message.unsent or view != message.view,
            moot=worth != "yes",
            topic=message.topic if topic.live and (edited or worth != "never") else None,
        )

    def delivered(self, sent: Message, posted: Place | None, route: str = "") -> None:
        """`posted` is None if nothing was sent, or if what was sent cannot be edited."""
        if sent.is_audited and sent.posted is None:
            kind, text = ("delivered", route) if sent.is_waiting else ("withdrawn", "it had stopped being true")
            self.auditor.log(kind, text, about=sent.to, message=sent.id)
        if sent.topic and sent.is_waiting and sent.posted is None:
            hearing.told(self.turn, sent.kind, sent.topic, sent.to, reached=True)
        if latest := self.mail.messages.get(sent.id):
            latest = replace(latest, posted=posted, unsent=latest.view != sent.view)
            is_edited = latest.kind in wording.EDITED_IN_PLACE or latest.topic == NOTES
            if posted is None or latest.is_finished or not is_edited:
                self.mail.messages.remove(sent.id)
            else:
                self.mail.messages.put(latest)

    def gather_late_jobs(self, reader: str) -> bool:
        """One message in place of many. Only for whoever delivers to this reader, while none is on its way."""
        waiting = [m for m in self.mail.messages if m.kind == "finished" and m.to == reader and m.origin is None]
        if len(waiting) <= MOST_LATE_JOBS:
            return False
        for message in waiting:
            self.mail.messages.remove(message.id)
            self.auditor.log("withdrawn", "it was gathered with others", about=reader, message=message.id)
        self.send("finished_jobs", reader, late.finished_jobs(self.voice, [(m.created_at, m.view) for m in waiting]))
        return True

    def give_up(self, message: Message, cause: str) -> None:
        self.mail.messages.remove(message.id)
        if message.topic and message.posted is None:
            hearing.told(self.turn, message.kind, message.topic, message.to, reached=False)
        if message.posted is None:
            self._undelivered(message, cause)

    def _undelivered(self, message: Message, cause: str) -> None:
        if message.is_audited:
            self.auditor.log("undelivered", cause, about=message.to, topic=message.topic, message=message.id)
        if message.kind in _MUST_ARRIVE and self.turn.admins and self.first_time(f"unreachable {message.to}", DAY):
            for admin in self.turn.admins:
                if message.to == CHANNEL:  # the whole lab relies on it, so this cannot wait
                    self.send("unreachable", admin, wording.channel_unreachable(message.view))
                else:
                    self._note("unreachable", admin, wording.unreachable(self.voice, message.to, message.view))

    def drop_expired_marks(self) -> None:
        for mark in self.mail.marks:
            if mark.until <= self.turn.now:
                self.mail.marks.remove(mark.name)


def _topic_of_news(notice: Notice) -> str | None:
    if isinstance(notice, DriveNotice):
        return notice.node.name + DETAIL + notice.drive.path
    return notice.node.name if isinstance(notice, TroubleNotice) else None
