"""Waiting for GPUs: telling watchers in turn, and asking after idle GPUs on their behalf."""

from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from bot.core import planner
from bot.core.availability import lasting
from bot.core.clock import DAY, FOREVER, HOUR, MINUTE
from bot.core.filters import ANY, Filter
from bot.core.limits import limit_of
from bot.core.matching import matching, models_for, most_of_one_model, up_to
from bot.core.model import Watch
from bot.core.node import Node
from bot.core.notices import NodeNotice, WatchNotice
from bot.core.refusals import NeverAvailable, NoWatch, TooMany
from bot.core.state import Turn
from bot.core.usage import Use, reserved_now, usable_on, uses_on

MOST_WATCHES = 50
WATCH_LASTS = DAY
HEAD_START = 10 * MINUTE
IDLE_FOR = 2 * HOUR


def watch(turn: Turn, person: str, gpus: int, named: str | None, wanted: Filter = ANY) -> Watch:
    """A watch that is met at once comes back with `found_on`, and is not kept. Nor is one that is of no use."""
    nodes, watches = matching(turn, planner.named_or_all(turn, named), wanted, "watch", named), turn.state.watches
    most = up_to(gpus, (_most(turn, node, wanted, turn.retired(node)) for node in nodes))
    if gpus > most:
        raise NeverAvailable(named, most, wanted)
    new = Watch(
        person, named, gpus, 1 + max((w.place for w in watches), default=0), turn.now + WATCH_LASTS, wanted=wanted
    )
    earlier = watches.get(new.key)
    if earlier and earlier.gpus >= gpus and not earlier.found_on:
        new = replace(new, place=earlier.place)
    roomy = (node for node in nodes if _has_idle(turn, node, gpus) and _unpromised(turn, node, wanted, person) >= gpus)
    found = next((node for node in roomy if could_book(turn, new, node.name)), None)
    if found is None:
        if not earlier and len(watches.tagged(f"of {person}")) >= MOST_WATCHES:
            raise TooMany("watches", MOST_WATCHES)
        return watches.put(new) if may_ever_book(turn, new) else new
    if earlier:
        watches.put(replace(earlier, over=True))
    return replace(new, found_on=found.name, over=True)


def unwatch(turn: Turn, person: str) -> None:
    own = turn.state.watches.tagged(f"of {person}")
    if not own:
        raise NoWatch
    for each in own:
        turn.state.watches.put(replace(each, over=True))


def end_head_start(turn: Turn, person: str) -> None:
    for each in turn.state.watches.tagged(f"of {person}"):
        if each.found_on:
            turn.state.watches.put(replace(each, over=True))


def watcher_told(turn: Turn, key: str) -> None:
    if (told := turn.state.watches.get(key)) and told.found_on:
        turn.state.watches.put(replace(told, told_at=turn.now))


def ends_at(each: Watch) -> datetime:
    return each.told_at + HEAD_START if each.told_at else each.expires_at


def could_book(turn: Turn, each: Watch, node: str | None) -> bool:
    """Whether the watcher's own reservations leave them room within their limit."""
    most = limit_of(turn, each.person, node).gpus
    return most > 0 and reserved_now(turn, each.person, node) + each.gpus <= max(most, each.gpus)


def may_ever_book(turn: Turn, each: Watch) -> bool:
    """Not if the watcher's tier allows none of those GPUs without approval."""
    nodes = (node for node in planner.named_or_all(turn, each.node) if models_for(turn, node, each.wanted))
    return any(limit_of(turn, each.person, node.name).gpus for node in nodes)


def bears_on(turn: Turn, each: Watch) -> list[str]:
    """The nodes on which this watch may call for a message."""
    if each.found_on or each.over:
        return []
    nodes = planner.named_or_all(turn, each.node)
    return [n.name for n in nodes if _has_idle(turn, n, each.gpus) or any(held.idle_since for held in n.holdings)]


def take_back(turn: Turn, node: Node) -> list[str]:
    """The watches that go on after all, because the GPUs went before the message could be delivered."""
    untold = (each for each in turn.state.watches_on(node.name) if each.found_on == node.name and not each.told_at)
    gone = (w for w in untold if all(lasting(turn, node, m) < w.gpus for m in models_for(turn, node, w.wanted)))
    return [turn.state.watches.put(replace(each, found_on=None)).key for each in gone]


def serve(turn: Turn, node: Node) -> None:
    """Tell the watchers whom the node can now satisfy. Those told first have a head start on the same GPUs."""
    queue, put = turn.state.watches_on(node.name), turn.state.watches.put
    if not queue:
        return
    left = cache(partial(_unpromised, turn, node))
    for each in queue:
        if not each.found_on and each.gpus <= left(each.wanted) and could_book(turn, each, node.name):
            left.cache_clear()
            turn.notices.append(WatchNotice("available", (each.person,), put(replace(each, found_on=node.name))))


def long_idle(turn: Turn, node: Node, holder: str) -> list[Use]:
    idle = (use for use in _worth_freeing(turn, node) if use.holder == holder)
    return [use for use in idle if use.idle_since and use.idle_since + IDLE_FOR <= turn.now]


def is_awaited(turn: Turn, node: Node, holder: str) -> bool:
    """Whether someone other than this holder is waiting for the node."""
    out, models = turn.out_of_service(node), {node.model_of(u.gpu) for u in uses_on(turn, node) if u.holder == holder}
    queue = (
        w for w in turn.state.watches_on(node.name) if not w.found_on and w.gpus <= _most(turn, node, w.wanted, out)
    )
    waiting = {w.person for w in queue if {None, *models}.intersection(models_for(turn, node, w.wanted))}
    blocked = (
        r
        for r in turn.state.active_on(node.name)
        if r.is_short and r.placed.model in (None, *models) and not (r.start_told or turn.is_displaced(r, turn.now))
    )
    waiting.update(r.owner for r in blocked if holder not in r.room.in_the_way)  # those in its way are asked anyway
    return bool(waiting - {holder})


def nudge(turn: Turn, node: Node) -> tuple[Node, datetime]:
    """One DM for as long as someone holds those GPUs, in waking hours. Says when the next may be due."""
    state, due = turn.state, FOREVER
    if state.lab.paused or not any(held.idle_since for held in node.holdings):
        return node, due
    nudged = {state.holder_of(held.account) for held in node.holdings if held.account and held.nudged}
    for use in _worth_freeing(turn, node):
        holder = use.holder
        if holder and holder not in nudged and use.idle_since and is_awaited(turn, node, holder):
            at = turn.policy.after_waking(max(use.idle_since + IDLE_FOR, turn.now))
            if at > turn.now:
                due = min(due, at)
                continue
            nudged.add(holder)
            accounts = state.accounts_of(holder)
            holdings = (replace(held, nudged=True) if held.account in accounts else held for held in node.holdings)
            node = replace(node, holdings=tuple(holdings))
            turn.notices.append(NodeNotice("idle", (holder,), node))
    return node, due


def _worth_freeing(turn: Turn, node: Node) -> list[Use]:
    out = turn.out_of_service(node)
    return [use for use in uses_on(turn, node) if not use.covered and use.gpu not in out]


def _has_idle(turn: Turn, node: Node, gpus: int) -> bool:
    return len(usable_on(turn, node)) - turn.spare_on(node) >= gpus


def _most(turn: Turn, node: Node, wanted: Filter, out: set[int]) -> int:
    """That a long job could ever have."""
    return min(most_of_one_model(turn, node, wanted, out), len(set(node.healthy) - out) - turn.spare_on(node))


def _unpromised(turn: Turn, node: Node, wanted: Filter, apart_from: str | None = None) -> int:
    told = [w for w in turn.state.watches_on(node.name) if w.person != apart_from and w.found_on == node.name]
    left = (
        lasting(turn, node, model) - sum(each.gpus for each in told if model in models_for(turn, node, each.wanted))
        for model in models_for(turn, node, wanted)
    )
    return max(left, default=0)
