"""What is amiss on a node: one message for each thing, once it has lasted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from bot.core.clock import DAY, FOREVER, HOUR, MINUTE
from bot.core.node import Node, Trouble
from bot.core.notices import TroubleNotice
from bot.core.reading import Reading, has_unexplained_memory
from bot.core.state import Turn

# A job's exit leaves a dead pid or loose memory for a moment, and its children may be tidying up.
TOLD_AFTER = {"doubt": MINUTE, "fault": MINUTE, "unexplained": 10 * MINUTE, "dead": 10 * MINUTE}
# Some doubts come and go with people's jobs.
FORGOTTEN_AFTER = {"doubt": 30 * DAY, "fault": DAY, "unexplained": DAY, "dead": DAY}
BETWEEN_MESSAGES = HOUR
MOST_KEPT = 256


def seen(turn: Turn, node: Node, reading: Reading) -> tuple[Trouble, ...]:
    """One that was told of is remembered for a while after it goes, so that flapping is no news."""
    before = {_identity(trouble): trouble for trouble in node.troubles}
    present = {_identity(trouble): trouble for trouble in _present(turn, reading)}
    kept = [replace(before.pop(key, new), detail=new.detail, gone_at=None) for key, new in present.items()]
    gone = [replace(trouble, gone_at=trouble.gone_at or turn.now) for trouble in before.values() if trouble.told_at]
    return tuple(kept + gone)[:MOST_KEPT]


def tell(turn: Turn, node: Node) -> tuple[Node, datetime]:
    """Also says when to look again."""
    if not node.troubles:
        return node, FOREVER
    kept = [t for t in node.troubles if t.gone_at is None or turn.now < t.gone_at + FORGOTTEN_AFTER[t.kind]]
    due = [trouble.gone_at + FORGOTTEN_AFTER[trouble.kind] for trouble in kept if trouble.gone_at]
    by_reader: dict[str | None, list[Trouble]] = defaultdict(list)
    for trouble in kept:
        by_reader[trouble.account and turn.state.holder_of(trouble.account)].append(trouble)
    for holder, theirs in by_reader.items():
        untold = tuple(
            trouble for trouble in theirs if trouble.told_at is None and not _is_expected(turn, node, trouble)
        )
        if not untold or (holder and turn.state.lab.paused):
            continue
        ripe_at = min(trouble.since + TOLD_AFTER[trouble.kind] for trouble in untold)
        at = max([turn.now, ripe_at, *(trouble.told_at + BETWEEN_MESSAGES for trouble in theirs if trouble.told_at)])
        at = turn.policy.after_waking(at) if holder else at
        if at > turn.now:
            due.append(at)
            continue
        ripe = tuple(trouble for trouble in untold if trouble.since + TOLD_AFTER[trouble.kind] <= turn.now + MINUTE)
        kept = [replace(trouble, told_at=turn.now) if trouble in ripe else trouble for trouble in kept]
        due += [turn.now + BETWEEN_MESSAGES] if ripe != untold else []
        to = (holder,) if holder else turn.admins
        turn.notices.append(TroubleNotice("leftover" if holder else "node_trouble", to, node, ripe))
    return replace(node, troubles=tuple(kept)), min(due, default=FOREVER)


def _is_expected(turn: Turn, node: Node, trouble: Trouble) -> bool:
    begun = (window for window in turn.state.maintenance.tagged(node.name) if window.start <= turn.now)
    return any(not window.gpus or trouble.gpu in window.gpus for window in begun)


def _present(turn: Turn, reading: Reading) -> Iterator[Trouble]:
    for doubt in reading.doubts:
        yield Trouble("doubt", None, None, doubt, turn.now)
    for gpu in reading.gpus:
        if gpu.problem:
            yield Trouble("fault", gpu.index, None, gpu.problem, turn.now)
            continue
        if has_unexplained_memory(gpu) and not gpu.unlisted and all(p.mib is not None for p in gpu.processes):
            yield Trouble("unexplained", gpu.index, None, "", turn.now)
        # A dead pid that computes stands for children that are still at work.
        dead = [p for p in gpu.processes if p.dead and not p.computing and p.user not in turn.policy.ignore_users]
        for account in dict.fromkeys(process.user for process in dead):
            pids = [str(process.pid) for process in dead if process.user == account]
            yield Trouble("dead", gpu.index, account, ", ".join(pids[:4]), turn.now)


def _identity(trouble: Trouble) -> tuple[str, int | str, str | None]:
    return trouble.kind, trouble.detail if trouble.gpu is None else trouble.gpu, trouble.account
