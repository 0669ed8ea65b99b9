"""The view for each notice, and how a message keeps up with its topic until, or after, it is sent."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.chat.views import Line, View, view
from bot.chat.wording import (
    accounts,
    approvals,
    breaches,
    claims,
    maintenance,
    nodes,
    objections,
    reservations,
    room,
    shell,
    upkeep,
    watches,
)
from bot.chat.wording.voice import Voice
from bot.core.downtime import Maintenance
from bot.core.maintenance import jobs_on
from bot.core.model import Episode, Watch
from bot.core.node import Node
from bot.core.notices import (
    BookingKind,
    BookingNotice,
    BreachNotice,
    DriveNotice,
    LinkNotice,
    MaintenanceNotice,
    NodeNotice,
    Notice,
    RunNotice,
    TroubleNotice,
    WatchNotice,
)
from bot.core.reservation import Reservation, Status
from bot.core.state import Turn
from bot.core.watches import is_awaited, long_idle

Topic = Reservation | Episode | Node | Watch | Maintenance
# The first kind says nothing new while a message of one of these kinds is still unsent.
_FOLLOWS_UP = {"reminder": ("over_limit", "last_spare"), "node_up": ("node_down",)}


@dataclass(frozen=True)
class _Kind:
    """A message about a reservation. Both functions also take its reader."""

    draw: Callable[[Voice, Reservation, str], View]
    holds: Callable[[Reservation, str], object] = lambda reservation, reader: reservation.live
    edited: bool = False


def _always(reservation: Reservation, reader: str) -> bool:
    return True


_KINDS: dict[BookingKind | str, _Kind] = {
    "announced": _Kind(reservations.card, edited=True),
    "mention": _Kind(reservations.mention, lambda r, _: claims.awaited(r) or objections.awaits_owner(r)),
    "decided": _Kind(reservations.decided, lambda r, _: r.live or r.closed_by != r.owner),
    "approval_request": _Kind(approvals.request, lambda r, _: r.status is Status.PENDING, edited=True),
    "approval_moved": _Kind(approvals.approval_moved),
    "dispute": _Kind(approvals.dispute, lambda r, _: approvals.is_disputed(r), edited=True),
    "objection": _Kind(objections.to_owner, lambda r, _: objections.awaits_owner(r), edited=True),
    "objection_answered": _Kind(objections.answered, objections.is_answered),
    "upheld": _Kind(objections.upheld),
    "deadline_conflict": _Kind(claims.conflict, lambda r, reader: reader in claims.awaited(r), edited=True),
    "granted": _Kind(claims.granted),
    "claim_failed": _Kind(claims.failed, _always),
    "moved": _Kind(claims.moved, _always),
    "heads_up": _Kind(room.heads_up, lambda r, reader: r.live and reader in r.room.warned, edited=True),
    "make_room": _Kind(room.make_room, room.is_in_the_way, edited=True),
    "blocked": _Kind(room.blocked, lambda r, _: r.live and not r.start_told, edited=True),
    "displaced": _Kind(maintenance.displaced, lambda r, _: r.live and r.room.displaced_by, edited=True),
    "starting": _Kind(room.starting, edited=True),
    "unused": _Kind(upkeep.unused, lambda r, _: r.live and r.upkeep.warning != "none", edited=True),
    "released": _Kind(upkeep.released, _always),
    "underused": _Kind(upkeep.underused),
    "ending": _Kind(upkeep.ending, upkeep.is_ending, edited=True),
}
_EDITED_BOOKINGS = {name for name, kind in _KINDS.items() if kind.edited}
EDITED_IN_PLACE = _EDITED_BOOKINGS | {"over_limit", "last_spare", "reminder", "escalation", "maintenance_ahead"}


def news(voice: Voice, notice: Notice) -> View | None:
    """The view of a notice that follows no topic."""
    match notice:
        case BreachNotice(kind="contested"):
            return breaches.contested(voice, notice.episode, notice.words)
        case TroubleNotice():
            return (nodes.leftover if notice.kind == "leftover" else nodes.trouble)(notice.node, notice.troubles)
        case DriveNotice(account=str(account)):
            return nodes.large_home(notice.node, notice.drive, account)
        case DriveNotice():
            return nodes.drive_full(voice, notice.node, notice.drive)
        case RunNotice():
            return shell.finished(voice, notice.run, notice.released)
        case LinkNotice():
            return accounts.linked(notice.account)
    return None


def topic_of(notice: Notice) -> Topic:
    if isinstance(notice, BookingNotice):
        return notice.reservation
    if isinstance(notice, BreachNotice):
        return notice.episode
    if isinstance(notice, MaintenanceNotice):
        return notice.window
    assert isinstance(notice, NodeNotice | WatchNotice)
    return notice.node if isinstance(notice, NodeNotice) else notice.watch


def repeats(kind: str) -> tuple[str, ...]:
    """The kinds of message that make a new one of this kind needless, for as long as they are unsent."""
    return _FOLLOWS_UP.get(kind, (kind,) if kind in _EDITED_BOOKINGS else ())


def current_view(voice: Voice, kind: str, topic: Topic, reader: str) -> View:
    if isinstance(topic, Reservation):
        return _KINDS[kind].draw(voice, topic, reader)
    if isinstance(topic, Maintenance):
        return maintenance.ahead(voice, topic, reader)
    if isinstance(topic, Watch):
        return watches.available(voice, topic)
    if isinstance(topic, Node):
        if kind == "idle":
            return watches.idle(voice, topic, reader)
        draw = {"make_room": breaches.make_room, "no_spare": breaches.no_spare, "node_down": nodes.down}
        return draw.get(kind, nodes.up)(voice, topic)
    if kind == "escalation":
        return breaches.escalation(voice, topic)
    return breaches.breach(voice, topic, reminder=kind == "reminder")


def worth_sending(
    turn: Turn, kind: str, written_at: datetime, topic: Topic, reader: str
) -> Literal["yes", "not now", "never"]:
    """For a message that has not been sent so far."""
    if isinstance(topic, Episode):
        return "not now" if topic.on_hold or topic.absent_since else "yes"
    if isinstance(topic, Reservation):
        return "yes" if _KINDS[kind].holds(topic, reader) else "never"
    if isinstance(topic, Watch):
        return "yes" if topic.live and topic.found_on else "never"
    if isinstance(topic, Maintenance):
        is_there = any(use.holder == reader for use in jobs_on(turn, topic, departed_too=True))
        return "yes" if is_there and topic.live and turn.now < topic.end else "never"
    if kind in ("node_down", "node_up"):
        return "yes" if topic.reported_down == (kind == "node_down") else "never"
    if kind == "idle":
        holds = bool(long_idle(turn, topic, reader)) and is_awaited(turn, topic, reader)
    else:
        holds = topic.shortage is not None and topic.shortage.kind == kind and topic.shortage.since <= written_at
    if not holds:
        return "never"
    return "yes" if topic.known and not turn.state.lab.paused else "not now"


def unreachable(voice: Voice, holder: str, missed: View) -> View:
    if voice.turn.state.people.get(holder):
        title = f"I can't reach {voice.name(holder)}"
        cause = "Teams refused my message. They may have blocked or removed this app, or left the team."
    else:
        title = f"I can't reach the Unix account {voice.name(holder)}"
        cause = "It is linked to nobody. Have its owner send me /link, or see /assign and /exempt."
    return view(title, cause, Line(f"The message: {missed.title}", "heading"), *missed.blocks, tone="warning")


def channel_unreachable(missed: View) -> View:
    cause = "Teams keeps refusing. Check that the app is installed in the team, and channel_id in the settings."
    return view("I can't post in the channel", cause, Line(f"The message: {missed.title}", "quiet"), tone="warning")
