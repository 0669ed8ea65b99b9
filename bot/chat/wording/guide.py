"""Help, the rules and the welcome."""

from itertools import starmap

from bot.chat.lengths import show_length
from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, gpus
from bot.core.limits import Limit, limit_of, tier_for
from bot.core.upkeep import UNUSED_AFTER

_NO_REPLY = Line("No reply, no booking. If I say nothing, mention me or send me a direct message.", "quiet")


def help_page(groups: dict[str, list[tuple[str, str]]], *, in_a_shell: bool) -> View:
    blocks: list[Block] = []
    for name, rows in groups.items():
        blocks += Line(name, "heading"), *starmap(Fact, rows)
    return view(
        "What you can ask me",
        *blocks,
        Line("More ways to reserve", "heading"),
        Line("/reserve 2 gpus 90 min now\n/reserve 1 gpu 6pm-2am\n/reserve 4 gpus 8h by fri 5pm for ICML", "code"),
        Line("On a GPU server", "heading"),
        Line('dibs run --gpus 2 --for 6h -- python train.py\neval "$(dibs env)"', "code"),
        None if in_a_shell else _NO_REPLY,
    )


def rules(voice: Voice, reader: str) -> View:
    policy = voice.turn.policy
    quiet = policy.quiet_hours
    nights = (
        "" if quiet.begin == quiet.end else f" {quiet.begin:%H:%M}–{quiet.end:%H:%M} ({policy.timezone}) doesn't count."
    )
    spares = {voice.turn.spare_on(node) for node in voice.turn.state.nodes if node.gpus} or {policy.spare_gpus}
    spare = gpus(max(spares)) if len(spares) == 1 else f"up to {gpus(max(spares))}"
    return view(
        "The lab's rules",
        *_limits(voice, reader),
        Fact("Spare", f"A job longer than {show_length(policy.short_job)} leaves {spare} idle on its node.")
        if max(spares)
        else None,
        Fact("Notice", f"Reserve over {policy.announce_above:g} GPU-hours {show_length(policy.notice)} ahead.{nights}"),
        Fact(
            "Booking",
            f"Up to {show_length(policy.max_length)} long and {show_length(policy.horizon)} ahead, "
            f"and {policy.max_booked:g} GPU-hours in all. Running without a reservation is allowed.",
        ),
        Fact(
            "Clashes",
            "Anyone may object to a reservation, and a deadline may ask others to start later. "
            f"People get {show_length(policy.answer_within)} to answer, and an admin has the last word.",
        ),
        Fact("No-shows", f"A reservation unused for {show_length(UNUSED_AFTER)} gets a warning, and is then released."),
        Fact(
            "Breaches",
            "You get one private message, then one reminder. After that the admins hear. I never stop a job.",
        ),
        Line("An admin has paused messages about breaches.", "quiet") if voice.turn.state.lab.paused else None,
    )


def _limits(voice: Voice, reader: str) -> list[Fact]:
    """The reader's own: one row, and one more for each group of nodes that has a limit of its own for them."""
    turn = voice.turn
    usual = limit_of(turn, reader, None)
    by_group: dict[str, Limit] = {}
    for node in turn.state.nodes_in_order() if turn.policy.tiers else ():
        if (tier := tier_for(turn, reader, node.name)) and tier.group:
            by_group[tier.group] = limit_of(turn, reader, node.name)
    each = turn.policy.limit_per == "node"
    scope = "on each node" if each else "over all other nodes" if by_group else "over all nodes"
    apart = "on each node there" if each else "counted by themselves"
    return [
        Fact("Limit", f"{_at_most(usual, scope)} Reserve more, and {voice.admins()} decides."),
        *[Fact(f"On {group}", _at_most(limit, apart)) for group, limit in by_group.items()][:MOST_ROWS],
    ]


def _at_most(limit: Limit, scope: str) -> str:
    burst = f", or {limit.burst_gpus} for up to {show_length(limit.burst_for)}" if limit.has_burst else ""
    return f"At most {gpus(limit.gpus)} at once{burst}, {scope}."


def welcome() -> View:
    return view(
        "Hello! I keep track of the lab's GPUs",
        Fact("/free", "See which GPUs you can use now"),
        Fact("/reserve 4 gpus 6h", "Book them, and tell the lab"),
        "I never stop a job. If you follow the rules, you only hear from me about your own reservations.",
        _NO_REPLY,
        Button("What's free?", "/free"),
        Button("Rules", "/rules"),
        Button("Help", "/help"),
    )
