"""A node's holdings as people's use, set against their reservations."""

from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.limits import add_up, limit_of
from bot.core.node import Holding, Node
from bot.core.reservation import Reservation, Run, Status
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


def basis_of(turn: Turn, node: Node) -> object:
    """For a `Memo`: all that bears on a node's use and its room, apart from claims. A heartbeat leaves it the same."""
    state, now = turn.state, turn.now
    runs, windows = state.runs.tagged(node.name), state.maintenance.tagged(node.name)
    return (
        turn.policy,
        node.gpus,
        node.holdings,
        node.unknown_since,
        [state.links.get(held.account) for held in node.holdings if held.account],
        state.reservations_on(node.name),
        runs and [(run, state.reservations.get(run.reservation)) for run in runs],
        windows and [(window, window.start <= now, window.end <= now) for window in windows],
    )


def uses_on(turn: Turn, node: Node, *, departed_too: bool = False) -> list[Use]:
    """Oldest first. For a node that is not `known`, this is the last that was seen."""
    return _uses_among(turn, node, [held for held in node.holdings if departed_too or not held.left_at])


def _uses_among(turn: Turn, node: Node, holdings: list[Holding]) -> list[Use]:
    active = {reservation.key: reservation for reservation in turn.state.active_on(node.name)}
    cover: dict[tuple[str | None, str | None], int] = defaultdict(int)  # by owner and model
    for reservation in active.values():
        cover[reservation.owner, reservation.placed.model] += reservation.gpus
    models = {gpu.index: gpu.model for gpu in node.gpus} if active and any(model for _, model in cover) else {}
    # A job started with `dibs run` is covered on its own GPUs, however old its owner's other jobs are.
    given = set()
    for index, run in kept_for_runs(turn, node).items() if active else ():
        if run.reservation in active:
            given.add((index, run.person))
            cover[run.person, active[run.reservation].placed.model] -= 1
    uses: dict[tuple[int, str | None], Use] = {}
    for held in holdings:
        holder = turn.state.holder_of(held.account) if held.account else None
        if first := uses.get((held.gpu, holder)):
            idle_since = first.idle_since and held.idle_since and max(first.idle_since, held.idle_since)
            uses[held.gpu, holder] = replace(first, idle_since=idle_since)
        else:
            is_given = (held.gpu, holder) in given
            model = models.get(held.gpu) if models and cover[holder, models.get(held.gpu)] > 0 else None
            covered = is_given or cover[holder, model] > 0
            uses[held.gpu, holder] = Use(
                held.gpu, holder, held.account, held.since, held.idle_since, covered, held.maybe_older
            )
            cover[holder, model] -= not is_given
    return list(uses.values())


def takers_of(turn: Turn, node: Node) -> list[Use]:
    """Its uses, and the GPUs that a job which has outlived its reservation keeps while it is off them."""
    uses = uses_on(turn, node)
    for index, run in kept_for_runs(turn, node).items():
        if not turn.state.reservations.get(run.reservation) and index in idle_on(node):
            kept = Use(index, run.person, None, run.began_at or turn.now, None, covered=False, maybe_older=False)
            insort(uses, kept, key=lambda use: use.since)
    return uses


def uses_of(turn: Turn, holder: str, node: Node) -> list[Use]:
    accounts = turn.state.accounts_of(holder)
    return _uses_among(turn, node, [held for held in node.holdings if held.account in accounts and not held.left_at])


def uses_under(node: Node, reservation: Reservation, uses: list[Use]) -> list[Use]:
    """Those of its owner's that are on its model."""
    model = reservation.placed.model
    return [use for use in uses if use.holder == reservation.owner and (not model or node.model_of(use.gpu) == model)]


def idle_on(node: Node) -> list[int]:
    held = {holding.gpu for holding in node.holdings if holding.left_at is None}
    return [index for index in node.healthy if index not in held]


def usable_on(turn: Turn, node: Node) -> list[int]:
    """The idle GPUs that are in service."""
    out = turn.out_of_service(node)
    return [index for index in idle_on(node) if index not in out]


def in_service_until(turn: Turn, node: Node) -> dict[int, datetime]:
    """When each GPU that has maintenance ahead next goes out of service."""
    ahead = (window for window in turn.state.maintenance.tagged(node.name) if window.end > turn.now)
    return {i: w.start for w in sorted(ahead, key=lambda w: w.start, reverse=True) for i in w.indices(node)}


def kept_for_runs(turn: Turn, node: Node) -> dict[int, Run]:
    """The GPUs that jobs started with `dibs run` have been given, whether or not they have touched them yet."""
    return {
        index: run
        for run in turn.state.runs.tagged(node.name)
        if run.ended_at is None
        if not run.lapsed or (run.booked_it and turn.state.reservations.get(run.reservation))
        for index in run.indices
    }


def booked_by_runs(turn: Turn, node: str) -> dict[str, Run]:
    return {run.reservation: run for run in turn.state.runs.tagged(node) if run.booked_it and run.ended_at is None}


def allowance(turn: Turn, holder: str, node: str | None) -> int:
    """How many GPUs this holder may have now, a burst apart, on the nodes whose use adds up with `node`'s."""
    return max(limit_of(turn, holder, node).gpus, reserved_now(turn, holder, node))


def reserved_now(turn: Turn, holder: str, node: str | None) -> int:
    active = (r for r in turn.state.reservations_of(holder) if r.status is Status.ACTIVE)
    return sum(reservation.gpus for reservation in active if add_up(turn, holder, reservation.placed.node, node))


def headroom(turn: Turn, holder: str, node: str, *, starting: int = 0) -> int:
    """How many more GPUs this holder can take on the node, once a reservation of `starting` GPUs has begun."""
    held = sum(
        sum(not turn.is_exempt(use.account) for use in uses_of(turn, holder, other))
        for other in turn.state.nodes_held_by(holder)
        if other.known and add_up(turn, holder, other.name, node)
    )
    return max(0, max(limit_of(turn, holder, node).gpus, reserved_now(turn, holder, node) + starting) - held)


def last_node_of(turn: Turn, holder: str) -> str | None:
    state = turn.state
    held = [(use.since, node.name) for node in state.nodes_held_by(holder) for use in uses_of(turn, holder, node)]
    left = [(visit.left_at, visit.node) for visit in map(state.visits.get, state.accounts_of(holder)) if visit]
    return max(held or left)[1] if held or left else None
