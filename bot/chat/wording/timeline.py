"""The timeline at the top of /schedule."""

from collections import Counter
from datetime import UTC, datetime, time
from itertools import islice, pairwise

from bot.chat.views import Block, Line, Timeline
from bot.chat.wording.voice import Voice
from bot.core.clock import DAY, HOUR
from bot.core.downtime import Maintenance
from bot.core.maintenance import coming, is_retired
from bot.core.node import Node
from bot.core.reservation import Reservation, Slot
from bot.core.state import name_order
from bot.core.timeline import Fullness, fullness

MOST_NODES = 6
_MARKS: dict[Fullness, str] = {
    "past": "\u2007",  # a blank that no renderer collapses
    "empty": "·",
    "light": "▂",
    "half": "▄",
    "heavy": "▆",
    "full": "█",
    "some out": "/",
    "out": "X",
}
_RESERVED = "Reserved: ·\u00a0none, ▂▄▆\u00a0some, █\u00a0full."
_OUT = "Maintenance: X\u00a0all GPUs, /\u00a0some."


def timelines(voice: Voice, named: str | None, found: list[Reservation]) -> list[Block]:
    """The coming day if that holds everything, and else the week. One node gets both."""
    turn = voice.turn
    windows = [window for window in coming(turn, named) if window.start > turn.now or not window.is_open_ended]
    places: list[Slot | Maintenance] = [*[r.slot for r in found if r.slot], *windows]
    if not places:
        return []
    busy = Counter([place.node for place in places])
    nodes = [turn.state.nodes[named]] if named else [n for n in turn.state.nodes if n.gpus and not is_retired(turn, n)]
    shown = sorted(nodes, key=lambda node: (-busy[node.name], name_order(node.name)))[:MOST_NODES]
    shown.sort(key=lambda node: name_order(node.name))
    if not shown:
        return []
    day, week = _hours(voice), _quarter_days(voice)
    needs_a_week = any(place.end > day[-1] and place.start < week[-1] for place in places)
    drawn = [_timeline(voice, shown, day, 6, "%H:%M")] if named or not needs_a_week else []
    drawn += [_timeline(voice, shown, week, 4, "%a")] if needs_a_week else []
    key = [_RESERVED, *[_OUT] * bool(coming(turn, named)), f"Times are {turn.now.astimezone(voice.zone):%Z}."]
    blocks: list[Block] = [*drawn, Line(" ".join(key), "quiet")]
    if len(nodes) > len(shown):
        blocks.append(Line(f"The busiest {len(shown)} of {len(nodes)} nodes. For another: /schedule NODE", "quiet"))
    return blocks


def _hours(voice: Voice) -> list[datetime]:
    first = voice.turn.now.astimezone(voice.zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    return [first + hours * HOUR for hours in range(25)]


def _quarter_days(voice: Voice) -> list[datetime]:
    """By the wall clock, so that each day starts at midnight also after the clocks change."""
    midnight = datetime.combine(voice.turn.now.astimezone(voice.zone), time(), voice.zone)
    return [(midnight + quarters * DAY / 4).astimezone(UTC) for quarters in range(29)]


def _timeline(voice: Voice, nodes: list[Node], edges: list[datetime], per_tick: int, tick: str) -> Timeline:
    firsts, rows = range(0, len(edges) - 1, per_tick), []
    parts = ((node, model) for node in nodes for model in node.models)
    for node, model in islice(parts, MOST_NODES + 2):
        marks = "".join(_MARKS[each] for each in fullness(voice.turn, node, model, list(pairwise(edges))))
        name = f"{node.name} {node.spec(model).label}" if model else node.name
        rows.append((name, tuple(marks[first : first + per_tick] for first in firsts)))
    return Timeline(tuple(f"{edges[first].astimezone(voice.zone):{tick}}" for first in firsts), tuple(rows))
