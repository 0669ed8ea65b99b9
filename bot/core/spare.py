"""The spare GPU: when a node is short of spares, and who is told."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.core.clock import FOREVER, MINUTE
from bot.core.node import NoBlame, Node, Shortage
from bot.core.notices import NodeNotice
from bot.core.state import Turn
from bot.core.usage import Use, uses_on

# Agents sample once a second, so they cannot tell the order of arrivals that are closer than this.
SAME_MOMENT = timedelta(seconds=1)


def is_short(turn: Turn, node: Node, *, departed_too: bool = False) -> bool:
    ripe = turn.now - turn.policy.short_job
    long_held = {h.gpu for h in node.holdings if h.since <= ripe and (departed_too or h.left_at is None)}
    # GPUs that will be back count as spares, so that maintenance gets nobody blamed. Retired ones are gone.
    begun = (window for window in turn.state.maintenance.tagged(node.name) if window.start <= turn.now)
    retired, away = turn.retired(node), {index for window in begun for index in window.indices(node)}
    spares = ((set(node.healthy) - long_held) | away) - retired
    return len(spares) < min(turn.spare_on(node), len(node.gpus) - len(retired))


def check_spare(turn: Turn, node: Node) -> tuple[Node, datetime]:
    shortage = node.shortage
    if shortage is None:
        shortage = _blame(turn, node) if is_short(turn, node) else None
    elif not is_short(turn, node, departed_too=True):  # the gap between two jobs of a loop does not end it
        shortage = None
    elif shortage.account and not _is_on(turn, node, shortage.account):
        shortage = Shortage(shortage.since, "nobody")
    if shortage and shortage.kind == "no_spare" and not shortage.told and not turn.state.lab.paused:
        shortage = replace(shortage, told=True)
        # That message lists the faulty GPUs, so they need none of their own.
        troubles = (replace(t, told_at=t.told_at or turn.now) if t.kind == "fault" else t for t in node.troubles)
        node = replace(node, troubles=tuple(troubles))
        turn.notices.append(NodeNotice("no_spare", turn.admins, replace(node, shortage=shortage)))
    ripens = (holding.since + turn.policy.short_job for holding in node.holdings)
    return replace(node, shortage=shortage), min((when for when in ripens if when > turn.now), default=FOREVER)


def _is_on(turn: Turn, node: Node, account: str) -> bool:
    holder = turn.state.holder_of(account)
    return any(use.holder == holder for use in uses_on(turn, node, departed_too=True))


def _blame(turn: Turn, node: Node) -> Shortage:
    retired = turn.retired(node)
    uses = [use for use in uses_on(turn, node) if use.gpu not in retired]
    held_since: dict[int, datetime] = {}
    for use in uses:
        held_since.setdefault(use.gpu, use.since)
    ripe = turn.now - turn.policy.short_job
    first_on_their_gpus = [
        use for use in uses if held_since[use.gpu] <= ripe and use.since - held_since[use.gpu] < SAME_MOMENT
    ]
    newest = _newest(first_on_their_gpus)
    begun = (w.start for w in turn.state.maintenance.tagged(node.name) if w.start <= turn.now)
    if newest and any(start + MINUTE > newest[0].since for start in begun):  # a start is rounded down
        return Shortage(turn.now, "nobody")
    if not newest or any(gpu.faulty_since and gpu.faulty_since > newest[0].since - SAME_MOMENT for gpu in node.gpus):
        return Shortage(turn.now, "no_spare", cause="fault")

    by_reservation = all(use.covered for use in newest)
    if by_reservation:
        newest = _newest([use for use in uses if not use.covered])
        if not newest:
            return Shortage(turn.now, "nobody")
    if cause := _doubt(newest):
        return Shortage(turn.now, "no_spare", cause=cause)
    return Shortage(turn.now, "make_room" if by_reservation else "last_spare", newest[0].account)


def _newest(oldest_first: list[Use]) -> list[Use]:
    return [use for use in oldest_first if oldest_first[-1].since - use.since < SAME_MOMENT]


def _doubt(newest: list[Use]) -> NoBlame | None:
    holders = {use.holder for use in newest}
    if None in holders:
        return "unknown_owner"
    return "unknown_order" if len(holders) > 1 or all(use.maybe_older for use in newest) else None
