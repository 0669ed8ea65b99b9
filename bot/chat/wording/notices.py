"""The view for each notice, and for those that are edited in place, the topic that they follow."""

from bot.chat.views import Line, View, view
from bot.chat.wording import breaches, reservations
from bot.chat.wording.voice import Voice
from bot.core.model import Episode, Node, Reservation, Status
from bot.core.notices import BookingNotice, BreachNotice, Notice


def view_of(voice: Voice, notice: Notice) -> tuple[View, str | None]:
    """The view, and its topic if it is to be kept up to date."""
    if isinstance(notice, BookingNotice):
        if notice.kind == "decided":
            return reservations.decided(voice, notice.reservation), None
        return current_view(voice, notice.kind, notice.reservation), notice.reservation.key
    if isinstance(notice, BreachNotice):
        if notice.kind == "contested":
            return breaches.contested(voice, notice.episode, notice.words), None
        return current_view(voice, notice.kind, notice.episode), notice.episode.key
    draw = {
        "make_room": breaches.make_room,
        "no_spare": breaches.no_spare,
        "node_down": _node_down,
        "node_up": _node_up,
    }
    return draw[notice.kind](voice, notice.node), None


def current_view(voice: Voice, kind: str, topic: Reservation | Episode) -> View:
    if isinstance(topic, Reservation):
        draw = {"announced": reservations.card, "starting": reservations.starting}
        return draw.get(kind, reservations.approval_request)(voice, topic)
    if kind == "escalation":
        return breaches.escalation(voice, topic)
    return breaches.breach(voice, topic, reminder=kind == "reminder")


def still_news(kind: str, topic: Reservation | Episode) -> bool:
    """Whether a message that could not be sent so far is still worth sending."""
    if isinstance(topic, Episode):
        return not topic.cleared
    return topic.status is Status.PENDING if kind == "approval_request" else topic.live


def unreachable(voice: Voice, holder: str, missed: View) -> View:
    if voice.turn.state.people.get(holder):
        title = f"I can't reach {voice.name(holder)}"
        cause = "Teams refused my message. They may have blocked or removed this app, or left the team."
    else:
        title = f"I can't reach the Unix account {voice.name(holder)}"
        cause = "It is linked to nobody in the team. Add it under [accounts] in the settings, or to ignore_users."
    return view(title, cause, Line(f"The message: {missed.title}", "heading"), *missed.blocks, tone="warning")


def channel_unreachable(missed: View) -> View:
    cause = "Check that the app is installed in the team, and channel_id in the settings."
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
