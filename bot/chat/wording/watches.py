"""Messages to those who wait for GPUs, and on their behalf."""

from dataclasses import replace

from bot.chat.views import Button, Line, View, view
from bot.chat.wording.free import until_what
from bot.chat.wording.hardware import in_brackets
from bot.chat.wording.voice import Voice, gpus, named_gpus
from bot.core.availability import availability, available_until
from bot.core.matching import models_for
from bot.core.model import Watch
from bot.core.node import Node
from bot.core.planner import named_or_all
from bot.core.watches import could_book, long_idle, may_ever_book

UNWATCH = Button("Stop watching", "/unwatch")


def wanted(watch: Watch) -> str:
    return f"{gpus(watch.gpus)}{in_brackets(watch.wanted)} on {watch.node or 'any node'}"


def watching(voice: Voice, watch: Watch) -> View:
    if watch.found_on:
        return available(voice, watch)
    turn, state = voice.turn, voice.turn.state
    nodes = [node.name for node in named_or_all(turn, watch.node) if models_for(turn, node, watch.wanted)]
    if not may_ever_book(turn, watch):
        command = f"/reserve {gpus(watch.gpus).lower()} {watch.node or ''} {watch.wanted.typed}"
        ask = Button("Ask an admin", " ".join(command.split()), asks="For how long? Such as 6h")
        return view(f"You need an admin's approval for {wanted(watch)}", "So I'm not watching for them.", ask)
    ahead = sum(w.place < watch.place for w in (state.watches_on(watch.node) if watch.node else state.watches))
    return view(
        f"Watching for {wanted(watch)}",
        f"I'll send you one message when there is room, up to {voice.at(watch.expires_at)}.",
        Line(f"{ahead} other {'watch is' if ahead == 1 else 'watches are'} ahead of yours.", "quiet")
        if ahead
        else None,
        None
        if any(could_book(turn, watch, node) for node in nodes)
        else "Your own reservations leave no room within your limit yet.",
        UNWATCH,
        tone="good",
    )


def unwatched() -> View:
    return view("I've stopped watching for you.")


def available(voice: Voice, watch: Watch) -> View:
    node = voice.turn.state.nodes[watch.found_on or ""]
    where = f"{node.name} {watch.wanted.typed}".strip()
    until = available_until(voice.turn, replace(availability(voice.turn, node, watch.wanted), available=watch.gpus))
    return view(
        f"{gpus(watch.gpus)}{in_brackets(watch.wanted)} {'is' if watch.gpus == 1 else 'are'} available on {node.name}",
        f"Until {until_what(voice, node, until)}." if until else "No reservation is in the way.",
        Line("Nothing is held for you until you reserve.", "quiet"),
        Button("Reserve", f"/reserve {gpus(watch.gpus).lower()} {where} now", asks="For how long? Such as 6h"),
        tone="good",
    )


def idle(voice: Voice, node: Node, reader: str) -> View:
    uses = long_idle(voice.turn, node, reader)
    since = max(use.idle_since or voice.turn.now for use in uses)
    return view(
        f"Do you still need {named_gpus([use.gpu for use in uses])} on {node.name}?",
        f"I've seen no computing there since {voice.at(since)}, and someone is waiting for this node. "
        "If that is a forgotten notebook or shell, closing it would help.",
        Line("If you do need it, just carry on. I won't ask again.", "quiet"),
    )
