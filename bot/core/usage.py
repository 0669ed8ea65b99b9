"""A node's holdings as people's use, set against their reservations."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.model import Node
from bot.core.reservation import Run, Status
from bot.core.state import Turn


@dataclass(frozen=True, slots=True)
class Use:
    """One holder on one GPU, however many accounts and processes."""

    gpu: int
    holder: str | None
    account: str | None
    since: datetime
    idle_since: datetime | None
    covered: bool
    maybe_older: bool

    @property
    def idle(self) -> bool:
        return self.idle_since is not None


def uses_on(turn: Turn, node: Node, *, departed_too: bool = False) -> list[Use]:
    """Oldest first. For a node that is not `known`, this is the last that was seen."""
    cover: Counter[str | None] = Counter()
    for reservation in turn.state.active_on(node.name):
        cover[reservation.owner] += reservation.gpus
    uses: dict[tuple[int, str | None], Use] = {}
    for held in node.holdings:
        holder = turn.state.holder_of(held.account) if held.account else None
        if held.left_at and not departed_too:
            continue
        if first := uses.get((held.gpu, holder)):
            idle_since = first.idle_since and held.idle_since and max(first.idle_since, held.idle_since)
            uses[held.gpu, holder] = replace(first, idle_since=idle_since)
        else:
            uses[held.gpu, holder] = Use(
                held.gpu, holder, held.account, held.since, held.idle_since, cover[holder] > 0, held.maybe_older
            )
            cover[holder] -= 1
    return list(uses.values())


def uses_of(turn: Turn, holder: str, node: Node) -> list[Use]:
    return [use for use in uses_on(turn, node) if use.holder == holder]


def idle_on(node: Node) -> list[int]:
    held = {holding.gpu for holding in node.holdings if holding.left_at is None}
    return [index for index in node.healthy if index not in held]


def kept_for_runs(turn: Turn, node: Node) -> dict[int, Run]:
    """The GPUs that jobs started with `dibs run` have been given, whether or not they have touched them yet."""
    return {index: run for run in turn.state.runs.tagged(node.name) if run.is_under_way for index in run.indices}


def booked_by_runs(turn: Turn, node: str) -> set[str]:
    return {run.reservation for run in turn.state.runs.tagged(node) if run.booked_it and run.is_under_way}


def allowance(turn: Turn, holder: str, node: str | None) -> int:
    """How many GPUs this holder may have now, on the nodes whose use adds up with `node`'s."""
    return max(turn.policy.max_gpus, reserved_now(turn, holder, node))


def reserved_now(turn: Turn, holder: str, node: str | None) -> int:
    scope = turn.policy.limit_scope
    return sum(
        reservation.gpus
        for reservation in turn.state.reservations_of(holder)
        if reservation.status is Status.ACTIVE and scope(reservation.placed.node) == scope(node)
    )


def last_node_of(turn: Turn, holder: str) -> str | None:
    state = turn.state
    held = [(use.since, node.name) for node in state.nodes_held_by(holder) for use in uses_of(turn, holder, node)]
    left = [(visit.left_at, visit.node) for visit in map(state.visits.get, state.accounts_of(holder)) if visit]
    return max(held or left)[1] if held or left else None
