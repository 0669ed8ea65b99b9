"""Messages that have had to wait, and commands that have."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording import nodes
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more
from bot.core.drives import FILLING_ABOVE
from bot.core.node import Node

NODE_NEWS = ("node_trouble", "leftover", "drive_full", "large_home")
_LONGEST_REPEATED = 200


def dated(voice: Voice, late: View, written_at: datetime) -> View:
    note = Line(f"This is from {voice.at(written_at)}. I couldn't deliver it sooner.", "quiet")
    return replace(late, blocks=(*late.blocks, note))


def finished_jobs(voice: Voice, news: Sequence[tuple[datetime, View]]) -> View:
    """Those that went wrong come first, so that they are not the ones left out."""
    ordered = sorted(news, key=lambda each: (each[1].tone != "warning", each[0]))
    rows = [Fact(voice.at(at), told.title) for at, told in ordered[:MOST_ROWS]]
    title = f"{len(news)} of your jobs ended while I couldn't reach you"
    return view(title, *rows, and_more(len(news)), Button("My reservations", "/mine"))


def node_news(
    voice: Voice, kind: str, written_at: datetime, node: Node, path: str, reader: str
) -> View | Literal["not now", "never"]:
    """What an unsent message of a kind in NODE_NEWS should say now. `path` is its drive's, if it is about one."""
    holder_of = voice.turn.state.holder_of
    if kind in ("node_trouble", "leftover"):
        holder = reader if kind == "leftover" else None
        told = [t for t in node.troubles if t.told_at == written_at and (t.account and holder_of(t.account)) == holder]
        present = tuple(trouble for trouble in told if trouble.gone_at is None)
        if present and node.known:
            return (nodes.leftover if holder else nodes.trouble)(node, present)
        return "not now" if told else "never"  # one that comes back would not be told of again
    drive = next((drive for drive in node.drives if drive.path == path and drive.percent > FILLING_ABOVE), None)
    if drive and kind == "drive_full":
        return nodes.drive_full(voice, node, drive)
    account = next((name for name, _ in drive.homes if holder_of(name) == reader), None) if drive else None
    return nodes.large_home(node, drive, account) if drive and account else "never"


def came_late(command: str, *, overtaken: bool) -> View:
    when = "after a later command of yours" if overtaken else "late"
    title = f"Teams passed that on {when}, so I've done nothing"
    if 0 < len(command) <= _LONGEST_REPEATED:
        return view(title, Button("Do it now", command), tone="warning")
    return view(title, "Please send it again if you still want it.", tone="warning")
