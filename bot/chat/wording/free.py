"""The answer to /free."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime

from bot.chat.views import Block, Button, Fact, GpuState, GpuStrip, Line, View, view
from bot.chat.wording.hardware import in_brackets, left_out
from bot.chat.wording.maintenance import rows
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more, faults, gpus, named_gpus, paste_line
from bot.core.availability import Availability, available_until, next_opening
from bot.core.clock import FOREVER
from bot.core.filters import Filter
from bot.core.limits import limit_of
from bot.core.maintenance import closing, coming, is_retired
from bot.core.node import Node
from bot.core.usage import Use, headroom

MOST_NODES = 4
MOST_GPUS = 32  # that are drawn one by one
BEST_FEW = 5
MOST_TOTALS = 12


def free(voice: Voice, found: list[Availability], asker: str, wanted: Filter, looked_at: list[Node]) -> View:
    if not found:
        return view("No nodes yet", "An admin adds one with: gpudibs node add NAME")
    total = sum(map(_usable, found))
    watch = (
        None if total or not any(_may_come_free(voice, free.node) for free in found) else _watch_button(found, wanted)
    )
    unsure = left_out(voice, looked_at, wanted)
    is_summed_up = len(found) > MOST_NODES or (len(found) > 1 and sum(len(f.node.gpus) for f in found) > MOST_GPUS)
    says_models = not is_summed_up and (bool(wanted) or _has_several_models(voice))
    if len(found) == 1:
        details = _details(voice, found[0], asker, says_models)
        return view(
            headline(voice, found[0]) + in_brackets(wanted), *details, unsure, watch, tone="good" if total else "plain"
        )
    blocks: list[Block | None] = []
    if is_summed_up:
        blocks += _summary(voice, found, asker)
    else:
        for node in found:
            blocks += [Line(headline(voice, node), "heading"), *_details(voice, node, asker, says_models)]
    title = f"{gpus(total)} available" if total else "No GPUs known to be available"
    return view(title + in_brackets(wanted), *blocks, unsure, watch, tone="good" if total else "plain")


def _has_several_models(voice: Voice) -> bool:
    return len({gpu.model for node in voice.turn.state.nodes for gpu in node.gpus if gpu.model}) > 1


def _summary(voice: Voice, found: list[Availability], asker: str) -> list[Block | None]:
    """Totals, and a line on each of the best few nodes."""
    known = [free for free in found if free.node.known]
    best = sorted((free for free in known if free.available), key=_usable, reverse=True)[:BEST_FEW]
    blocks = _totals(voice, known)
    if silent := [free.node.name for free in found if not free.node.known]:
        more = f" and {len(silent) - BEST_FEW} more" if len(silent) > BEST_FEW else ""
        blocks.append(Fact("Unknown", ", ".join(silent[:BEST_FEW]) + more))
    if best:
        blocks.append(Line("Most room", "heading"))
        blocks += (Fact(free.node.name, _in_brief(voice, free)) for free in best)
        blocks += _invitation(voice, best[0], asker, f" on {best[0].node.name}")
    elif known:
        ending = sorted(known, key=lambda free: _first_end(voice, free.node))[0]
        blocks.append(Fact(ending.node.name, _outlook(voice, ending)))
    return [*blocks, Line(f"{len(found)} nodes in all. For one of them: /free NODE", "quiet")]


def _first_end(voice: Voice, node: Node) -> datetime:
    return min((reservation.placed.end for reservation in voice.turn.state.active_on(node.name)), default=FOREVER)


def _totals(voice: Voice, known: list[Availability]) -> list[Block | None]:
    """By group, if the node is in one, and model."""
    available: Counter[str] = Counter()
    installed: Counter[str] = Counter()
    most: Counter[str] = Counter()
    for free in known:
        left = free.available
        for model, count in reversed(free.by_model.items()):  # so the spare is counted against the humblest
            name = " · ".join([*voice.turn.policy.groups_of(free.node.name)[:1], free.node.spec(model).label])
            available[name] += (here := min(count, left))
            installed[name] += len(free.node.healthy_of(model))
            most[name], left = max(most[name], here), left - here
    rows = [
        Fact(name, f"{count} of {installed[name]} available" + f", {most[name]} on one node" * (1 < most[name] < count))
        for name, count in available.most_common(MOST_TOTALS)
    ]
    return [*rows, and_more(len(available), MOST_TOTALS)]


def _in_brief(voice: Voice, free: Availability) -> str:
    until = available_until(voice.turn, free)
    counts = [f"{count} × {free.node.spec(model).label}" for model, count in free.by_model.items() if count]
    return " or ".join(counts[:BEST_FEW]) + (f", until {voice.at(until)}" if until else "")


def _models(free: Availability) -> list[Block]:
    node = free.node
    if not node.is_mixed:
        return [Line(node.spec(None).label + (f" · CUDA {node.cuda}" if node.cuda else ""), "quiet")]
    return [
        Fact(node.spec(model).label, f"{named_gpus([gpu.index for gpu in node.models[model]])} · {count} available")
        for model, count in list(free.by_model.items())[:BEST_FEW]
    ]


def _may_come_free(voice: Voice, node: Node) -> bool:
    return not is_retired(voice.turn, node) if closing(voice.turn, node) else node.known


def _watch_button(found: list[Availability], wanted: Filter) -> Button:
    command = f"/watch {found[0].node.name}" if len(found) == 1 else "/watch"
    return Button("Tell me when", f"{command} {wanted.typed}".strip(), asks="How many? Such as 4 gpus")


def _usable(node: Availability) -> int:
    return node.available if node.node.known else 0


def headline(voice: Voice, free: Availability) -> str:
    node = free.node
    if window := closing(voice.turn, node):
        return f"{node.name}: out of service" + ("" if window.is_open_ended else f" until {voice.at(window.end)}")
    if node.unknown_since is None:
        return f"{node.name}: {gpus(free.available) if free.available else 'nothing'} available"
    if node.heard_at or node.problem:
        return f"{node.name}: unknown since {voice.at(node.unknown_since)}"
    return f"{node.name}: has not reported yet"


def _details(voice: Voice, free: Availability, asker: str, says_models: bool) -> list[Block | None]:
    node = free.node
    windows = rows(voice, node.name)
    if closing(voice.turn, node):
        return [*windows]
    if not node.known:
        cause = f"Its GPUs can't be read: {node.problem}" if node.problem else "Its agent is silent."
        return [Line(cause, "quiet"), *windows]
    holders, out = _holders(voice, free), voice.turn.out_of_service(node)
    shown = [gpu for gpu in node.gpus if None in free.by_model or gpu.model in free.by_model]
    return [
        *(_models(free) if says_models else ()),
        _drawn(tuple((gpu.index, "maintenance" if gpu.index in out else _state(free, gpu.index)) for gpu in shown)),
        Fact("Idle", _idle(voice, free)),
        *holders[:MOST_ROWS],
        and_more(len(holders)),
        *faults(replace(node, gpus=tuple(gpu for gpu in node.gpus if gpu.index not in out))),
        *windows,
        Line(_lasts(voice, free) if free.available else _outlook(voice, free)),
        *_invitation(voice, free, asker),
    ]


def _drawn(states: tuple[tuple[int, GpuState], ...]) -> Block:
    return GpuStrip(states) if len(states) <= MOST_GPUS else Line(GpuStrip(states).text)


def _state(free: Availability, index: int) -> GpuState:
    if index in free.idle:
        return "reserved" if index in free.promised else "idle"
    return "held" if index in free.node.healthy else "faulty"


def _idle(voice: Voice, free: Availability) -> str:
    spare = min(voice.turn.spare_on(free.node), len(free.unpromised) - free.available)
    kept = [f"{len(free.promised)} reserved"] * bool(free.promised) + [f"{spare} kept spare"] * bool(spare)
    return (named_gpus(free.idle) if free.idle else "none") + (f" ({', '.join(kept)})" if kept else "")


def _holders(voice: Voice, free: Availability) -> list[Fact]:
    unreserved: dict[str | None, list[Use]] = defaultdict(list)
    for use in free.uses:
        if not use.covered:
            unreserved[use.holder].append(use)
    facts = []
    for reservation in voice.turn.state.active_on(free.node.name):
        which = named_gpus(reservation.indices) if reservation.indices else gpus(reservation.gpus)
        facts.append(
            Fact(voice.name(reservation.owner), f"{which} · {reservation.key} until {voice.at(reservation.placed.end)}")
        )
    for holder, uses in unreserved.items():
        facts.append(
            Fact(voice.name(holder), f"{named_gpus([use.gpu for use in uses])} for {voice.age(uses[0].since)}")
        )
    return facts


def _lasts(voice: Voice, free: Availability) -> str:
    until = available_until(voice.turn, free)
    return f"Available until {until_what(voice, free.node, until)}." if until else "No reservation is in the way."


def until_what(voice: Voice, node: Node, until: datetime) -> str:
    is_maintenance = any(window.start == until for window in coming(voice.turn, node.name))
    return f"{voice.at(until)}, when {'maintenance' if is_maintenance else 'a reservation'} starts"


def _invitation(voice: Voice, free: Availability, asker: str, where: str = "") -> list[Block]:
    node = free.node
    if voice.turn.typed_on not in (None, node.name):  # the line would be pasted on the wrong node
        return []
    own = (reservation for reservation in voice.turn.state.active_on(node.name) if reservation.owner == asker)
    if reserved := [index for reservation in own for index in reservation.indices if index in free.promised]:
        return [Line(f"To use your reserved {named_gpus(reserved)}{where}:", "quiet"), paste_line(node, reserved)]
    if yours := free.of_one_model(headroom(voice.turn, asker, node.name)):
        return [Line(f"To use {named_gpus(yours)}{where}:", "quiet"), paste_line(node, yours)]
    if not free.available:
        return []
    is_barred = limit_of(voice.turn, asker, node.name).gpus == 0
    return [
        Line(
            "You need an admin's approval here. /reserve asks for it." if is_barred else "You are at your limit.",
            "quiet",
        )
    ]


def _outlook(voice: Voice, free: Availability) -> str:
    if surely := next_opening(voice.turn, free, jobs_go_on=True):
        return f"Next available {voice.at(surely)}, or sooner if a job ends."
    if bookable := next_opening(voice.turn, free, jobs_go_on=False):
        return f"Available when a running job ends. You can reserve from {voice.at(bookable)}."
    return "Nothing can be reserved here at present."
