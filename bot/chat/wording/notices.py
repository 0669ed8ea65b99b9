"""The view for each notice, and how a message keeps up with its topic until, or after, it is sent."""

from datetime import datetime
from typing import Literal

from bot.chat.views import Line, View, view
from bot.chat.wording import breaches, reservations
from bot.chat.wording.voice import Voice
from bot.core.model import Episode, Node, Reservation, Status
from bot.core.notices import BookingNotice, BreachNotice, Notice
from bot.core.state import Turn

Topic = Reservation | Episode | Node
EDITED_IN_PLACE = ("announced", "approval_request", "starting", "over_limit", "last_spare", "reminder", "escalation")
# The first kind says nothing new while a message of one of these kinds is still unsent.
FOLLOWS_UP = {"reminder": ("over_limit", "last_spare"), "node_up": ("node_down",)}


def view_of(voice: Voice, notice: Notice) -> tuple[View, str | None]:
    """The view, and the key of its topic."""
    if isinstance(notice, BookingNotice):
        topic: Topic = notice.reservation
    elif not isinstance(notice, BreachNotice):
        topic = notice.node
    elif notice.kind == "contested":
        return breaches.contested(voice, notice.episode, notice.words), None
    else:
        topic = notice.episode
    return current_view(voice, notice.kind, topic), topic.key


def current_view(voice: Voice, kind: str, topic: Topic) -> View:
    if isinstance(topic, Reservation):
        return {
            "announced": reservations.card,
            "approval_request": reservations.approval_request,
            "decided": reservations.decided,
            "starting": reservations.starting,
        }[kind](voice, topic)
    if isinstance(topic, Node):
        draw = {"make_room": breaches.make_room, "no_spare": breaches.no_spare, "node_down": _node_down}
        return draw.get(kind, _node_up)(voice, topic)
    if kind == "escalation":
        return breaches.escalation(voice, topic)
    return breaches.breach(voice, topic, reminder=kind == "reminder")


def worth_sending(turn: Turn, kind: str, written_at: datetime, topic: Topic) -> Literal["yes", "not now", "never"]:
    """For a message that has not been sent so far."""
    if isinstance(topic, Episode):
        return "not now" if topic.on_hold or topic.absent_since else "yes"
    if isinstance(topic, Reservation):
        if kind == "approval_request":
            holds = topic.status is Status.PENDING
        else:
            holds = topic.live or (kind == "decided" and topic.closed_by != topic.owner)
        return "yes" if holds else "never"
    if kind in ("node_down", "node_up"):
        return "yes" if topic.reported_down == (kind == "node_down") else "never"
    if not topic.shortage or topic.shortage.kind != kind or topic.shortage.since > written_at:
        return "never"
    return "yes" if topic.known and not turn.state.lab.paused else "not now"


def unreachable(voice: Voice, holder: str, missed: View) -> View:
    if voice.turn.state.people.get(holder):
        title = f"I can't reach {voice.name(holder)}"
        cause = "Teams refused my message. They may have blocked or removed this app, or left the team."
    else:
        title = f"I can't reach the Unix account {voice.name(holder)}"
        cause = "It is linked to nobody in the team. Add it under [accounts] in the settings, or to ignore_users."
    return view(title, cause, Line(f"The message: {missed.title}", "heading"), *missed.blocks, tone="warning")


def channel_unreachable(missed: View) -> View:
    cause = "Teams keeps refusing. Check that the app is installed in the team, and channel_id in the settings."
    return view("I can't post in the channel", cause, Line(f"The message: {missed.title}", "quiet"), tone="warning")


def _node_down(voice: Voice, node: Node) -> View:
    return view(
        f"{node.name} has been unknown since {voice.at(node.unknown_since or voice.turn.now)}",
        f"Its agent can't read the GPUs: {node.problem}" if node.problem else "Please check the node and its agent.",
        Line("Until it is back, its GPUs count for and against nobody.", "quiet"),
        tone="warning",
    )


def _node_up(voice: Voice, node: Node) -> View:
    return view(f"{node.name} is reporting again", tone="good")
