"""Messages about the limit and the spare. They say what was seen and how to mend it, and never scold."""

from datetime import datetime

from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, faults, gpus, listed, named_gpus, paste_line
from bot.core.availability import availability
from bot.core.model import Episode, HeldGpu
from bot.core.node import NoBlame, Node
from bot.core.usage import uses_on

_WRONG = Button("This is wrong", "/wrong", asks="What is wrong? (optional)")
_NO_BLAME: dict[NoBlame | None, str] = {
    "unknown_owner": "I can't tell whose the newest job is",
    "unknown_order": "I can't tell who came last",
    "fault": "A GPU fault caused it",
}


def breach(voice: Voice, episode: Episode, *, reminder: bool = False) -> View:
    """The DM, which is edited in place as the breach changes and clears."""
    if episode.cleared:
        spare = f"You no longer have the last spare GPU on {episode.node}"
        over = "You're within the limit again" if episode.rule == "over_limit" else spare
        return view(
            over, Line(f"Since {voice.at(episode.absent_since or episode.opened_at)}. Thank you!", "quiet"), tone="good"
        )
    title, parts = (_over_limit if episode.rule == "over_limit" else _last_spare)(voice, episode)
    return view(
        f"Reminder: {title[0].lower()}{title[1:]}" if reminder else title,
        *parts,
        Line("If this goes on, I'll let the admins know.", "quiet") if reminder and not episode.escalated_at else None,
        None if episode.reminded_at or episode.snoozed_until else Button("Snooze", "/snooze"),
        None if episode.contested else _WRONG,
        tone="warning",
    )


def escalation(voice: Voice, episode: Episode) -> View:
    if episode.cleared:
        return view(f"{voice.name(episode.holder)} is within the rules again", tone="good")
    return view(
        f"{voice.name(episode.holder)} {_charge(episode)}",
        *_held(voice, episode),
        Line(f"First seen {voice.at(episode.opened_at)}. I'll send nothing more about it.", "quiet"),
        Button("See the evidence", f"/why {voice.handle(episode.holder)}"),
        tone="warning",
    )


def contested(voice: Voice, episode: Episode, words: str) -> View:
    state = voice.turn.state
    accounts = state.accounts_of(episode.holder)
    processes = [
        Fact(f"{node.name} GPU {held.gpu}", f"account {held.account}, pid {', '.join(map(str, held.pids[:8]))}")
        for node in state.nodes_held_by(episode.holder)
        for held in node.holdings
        if held.account in accounts and held.left_at is None
    ]
    return view(
        f"{voice.name(episode.holder)} says that a message of mine is wrong",
        Fact("Their words", words) if words else None,
        f"From {voice.at(episode.opened_at)} I saw that this person {_charge(episode)}:",
        *_held(voice, episode),
        Line("Their processes now", "heading") if processes else "They have no processes on a GPU now.",
        *processes[:MOST_ROWS],
        tone="warning",
    )


def make_room(voice: Voice, node: Node) -> View:
    return view(
        f"Could you free a GPU on {node.name}?",
        "Someone who had reserved took the last spare GPU there, and yours was the newest job without a reservation.",
        *room_elsewhere(voice, node.name),
        tone="warning",
    )


def no_spare(voice: Voice, node: Node) -> View:
    by_holder: dict[str | None, list[int]] = {}
    for use in uses_on(voice.turn, node):
        by_holder.setdefault(use.holder, []).append(use.gpu)
    return view(
        f"{node.name} is short of a spare GPU",
        f"{_NO_BLAME[node.shortage.cause if node.shortage else None]}, so I have told nobody else.",
        *[Fact(voice.name(holder), named_gpus(held)) for holder, held in by_holder.items()][:MOST_ROWS],
        *faults(node),
    )


def snoozed(voice: Voice, until: datetime) -> View:
    return view(f"Snoozed: no reminder before {voice.at(until)}.")


def passed_on(voice: Voice) -> View:
    if not voice.turn.admins:
        return view("Noted, but this lab has no admin whom I can tell.", tone="warning")
    return view("Thank you. I've sent the admins what I saw.")


def mode(voice: Voice) -> View:
    if voice.turn.state.lab.paused:
        return view("Paused: I'll record breaches, and tell nobody about them.", Button("Resume", "/resume"))
    return view("Resumed: anyone who is in breach now hears about it.", tone="good")


def _over_limit(voice: Voice, episode: Episode) -> tuple[str, list[Block | Button | str | None]]:
    evidence = episode.evidence
    keep = _by_node(sorted(evidence.held, key=lambda held: held.idle)[: evidence.allowance])
    parts: list[Block | Button | str | None] = [*_held(voice, episode)]
    if evidence.short_of_spares:
        parts.append(f"There is also no spare GPU left on {listed(evidence.short_of_spares)}.")
    parts.append(f"Please free {gpus(len(evidence.held) - evidence.allowance)}, or ask an admin for more.")
    for node, held in keep.items():
        numbers = [gpu.gpu for gpu in held]
        parts += [
            Line(f"To restart on {named_gpus(numbers)} of {node}:", "quiet"),
            paste_line(voice.turn.state.nodes[node], numbers),
        ]
    parts.append(Button("Ask an admin", "/ask", asks="For how long? Such as 6h"))
    return f"You're using {gpus(len(evidence.held))}, and your limit is {evidence.allowance}", parts


def _last_spare(voice: Voice, episode: Episode) -> tuple[str, list[Block | Button | str | None]]:
    return f"Your job took the last spare GPU on {episode.node}", [
        *_held(voice, episode),
        "The lab keeps a spare for quick tests. Please free one of yours if you can.",
        *room_elsewhere(voice, episode.node),
    ]


def _charge(episode: Episode) -> str:
    if episode.rule == "over_limit":
        return f"is using {gpus(len(episode.evidence.held))}, with a limit of {episode.evidence.allowance}"
    return f"has the last spare GPU on {episode.node}"


def _by_node(held: list[HeldGpu]) -> dict[str, list[HeldGpu]]:
    found: dict[str, list[HeldGpu]] = {}
    for gpu in held:
        found.setdefault(gpu.node, []).append(gpu)
    return dict(list(found.items())[:MOST_ROWS])


def _held(voice: Voice, episode: Episode) -> list[Fact]:
    facts = []
    for node, held in _by_node(list(episode.evidence.held)).items():
        facts.append(Fact(node, f"{named_gpus([gpu.gpu for gpu in held])} since {voice.at(held[0].since)}"))
        if idle := [gpu.gpu for gpu in held if gpu.idle]:
            facts.append(Fact("Idle", named_gpus(idle)))
    return facts


def room_elsewhere(voice: Voice, crowded: str | None) -> list[Line | Button]:
    others = [availability(voice.turn, node) for node in voice.turn.state.nodes if node.known and node.name != crowded]
    best = max(others, key=lambda other: other.available, default=None)
    if best is None or not best.available:
        return [Line("No other node had room when I looked."), Button("What's free?", "/free")]
    name = best.node.name
    return [Line(f"{name} had {gpus(best.available)} available when I looked."), Button(f"See {name}", f"/free {name}")]
