"""Jobs started with `dibs run`: finding each a reservation, and GPUs that no other job is given."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from bot.core import booking, changes, planner
from bot.core.availability import availability, headroom
from bot.core.capacity import Need
from bot.core.clock import DAY, FOREVER, MINUTE
from bot.core.model import Node
from bot.core.notices import RunNotice
from bot.core.refusals import CannotRun
from bot.core.reservation import Request, Reservation, Run, Status
from bot.core.state import Turn
from bot.core.usage import booked_by_runs, idle_on, kept_for_runs, uses_of

LAPSES_AFTER = 5 * MINUTE
FORGOTTEN_AFTER = 30 * DAY
# The agent needs a moment to see that a job's process has gone.
LINGERS_FOR = timedelta(seconds=15)

Wait = Literal["approval", "start", "node", "gpus", "own jobs", "limit"]


def begin(turn: Turn, run: Run, length: timedelta | None, at_once: bool, note: str) -> Run:
    """`run` says who wants how many GPUs where. This gives it a reservation."""
    if turn.state.runs.get(run.id):
        return find(turn, run.id, run.person, run.node)
    usable = [r for r in _usable(turn, run, may_queue=length is None) if r.status is Status.ACTIVE or not at_once]
    own = min(usable, key=lambda r: (max(r.placed.start, turn.now), _falls_short(turn, r, length)), default=None)
    request = Request(run.gpus, length, run.node, at_once=at_once, note=note) if length else None
    if request and (own is None or _is_outdone(turn, own, request)):
        own, run = booking.reserve(turn, run.person, request), replace(run, booked_it=True)
    if own is None:
        raise CannotRun("no length")
    return turn.state.runs.put(replace(run, reservation=own.key))


def _falls_short(turn: Turn, own: Reservation, length: timedelta | None) -> bool:
    """By more than a little, since `--for` is a guess that people repeat from when they booked."""
    return length is not None and own.placed.end - max(own.placed.start, turn.now) < length / 2


def _is_outdone(turn: Turn, own: Reservation, request: Request) -> bool:
    """Whether a new reservation would start sooner, or else is needed to last."""
    slot = planner.place(turn, Need(own.owner, request.gpus, request.length), request, turn.now)
    return _falls_short(turn, own, request.length) or (slot is not None and slot.start < own.placed.start)


def find(turn: Turn, run_id: str, person: str, node: str) -> Run:
    run = turn.state.runs.get(run_id)
    if run is None or (run.person, run.node) != (person, node):
        raise CannotRun("unknown run")
    return run


def heard_from(turn: Turn, run: Run) -> Run:
    reservation = turn.state.reservations.get(run.reservation)
    is_gone = reservation is None or (
        reservation.slot and (reservation.slot.node != run.node or reservation.gpus < run.gpus)
    )
    if run.began_at is None and (run.ended_at or is_gone):
        raise CannotRun("reservation gone", run.reservation)
    is_news = run.heard_at is not None and turn.now >= run.heard_at + MINUTE  # not every poll is worth a commit
    return turn.state.runs.put(replace(run, heard_at=turn.now)) if is_news else run


def finish(turn: Turn, run: Run, status: int | None) -> Run:
    if run.ended_at:
        return run
    run = turn.state.runs.put(replace(run, ended_at=turn.now, status=status))
    released = run.booked_it and turn.state.reservations.get(run.reservation) is not None
    if released:
        changes.close(turn, "release", run.person, run.reservation)
    if status is not None and run.began_at:
        turn.notices.append(RunNotice("finished", (run.person,), run, released))
    return run


def follow(turn: Turn, node: Node) -> datetime:
    """Give waiting jobs their GPUs, in order, and let go of those that fell silent. Says when to look again."""
    table, due = turn.state.runs, FOREVER
    for run in turn.state.runs_on(node.name):
        run = table.put(replace(run, heard_at=(run.heard_at or turn.now) if node.known else None))
        if run.is_under_way and _next_step(run) <= turn.now:
            run = table.put(replace(run, lapsed=True)) if run.began_at else finish(turn, run, None)
        if _next_step(run) <= turn.now:
            table.remove(run.id)
            continue
        reservation = turn.state.reservations.get(run.reservation)
        if reservation and run.is_under_way and run.began_at is None and waits_for(turn, run, reservation) is None:
            table.put(replace(run, indices=tuple(_free_in(turn, reservation)[: run.gpus]), began_at=turn.now))
        due = min(due, _next_step(run))
    return due


def waits_for(turn: Turn, run: Run, reservation: Reservation) -> Wait | None:
    node = turn.state.nodes[run.node]
    if reservation.status is not Status.ACTIVE or reservation.placed.node != run.node:
        return "start" if reservation.slot else "approval"
    if not node.known:
        return "node"
    if len(_free_in(turn, reservation)) < run.gpus:
        return "gpus" if reservation.is_short else "own jobs"
    idle, kept = set(idle_on(node)), kept_for_runs(turn, node)
    not_yet_held = sum(kept[index].person == run.person for index in idle.intersection(kept))
    if headroom(turn, run.person, node.name) - not_yet_held < run.gpus:
        return "limit"
    # A booking takes its owner's running jobs to be the ones that it is for, but this one comes on top of them.
    on_top = run.booked_it and any(use.gpu not in kept for use in uses_of(turn, run.person, node))
    is_long = reservation.placed.length > turn.policy.short_job
    return "own jobs" if on_top and is_long and len(idle.difference(kept)) - run.gpus < turn.spare_on(node) else None


def for_a_shell(turn: Turn, person: str, node: Node, gpus: int | None) -> tuple[list[int], bool]:
    """The GPUs that this person's shell should use, and whether they are reserved."""
    if not node.known:
        raise CannotRun("node unknown")
    kept, idle = kept_for_runs(turn, node), idle_on(node)
    own = (r for r in turn.state.active_on(node.name) if r.owner == person and not _is_for_a_run(turn, r))
    reserved = sorted((i for r in own for i in r.indices if i not in kept), key=lambda index: index not in idle)
    if len(reserved) >= (gpus or 1):
        return sorted(reserved[:gpus]), True
    free, lacking = availability(turn, node), (gpus or 1) - len(reserved)
    if free.available < lacking:
        raise CannotRun("none available")
    if headroom(turn, person, node.name) < lacking + sum(index in idle for index in reserved):
        raise CannotRun("at the limit")
    return sorted(reserved + free.unpromised[:lacking]), False


def _usable(turn: Turn, run: Run, *, may_queue: bool) -> Iterator[Reservation]:
    """The person's reservations here that have room for it or, if it may queue, will have."""
    node, runs = turn.state.nodes[run.node], turn.state.runs_on(run.node)
    of_runs = {index for other in runs if not other.lapsed for index in other.indices}
    busy = {use.gpu for use in uses_of(turn, run.person, node)} - of_runs
    for reservation in turn.state.reservations_of(run.person):
        if reservation.slot and reservation.slot.node == run.node and not _is_for_a_run(turn, reservation):
            taken = sum(other.gpus for other in runs if other.reservation == reservation.key and other.is_under_way)
            if reservation.gpus - (0 if may_queue else taken + len(busy.intersection(reservation.indices))) >= run.gpus:
                yield reservation


def _is_for_a_run(turn: Turn, reservation: Reservation) -> bool:
    return reservation.key in booked_by_runs(turn, reservation.placed.node)


def _free_in(turn: Turn, reservation: Reservation) -> list[int]:
    node = turn.state.nodes[reservation.placed.node]
    idle, kept = idle_on(node), kept_for_runs(turn, node)
    return [index for index in reservation.indices if index in idle and index not in kept]


def _next_step(run: Run) -> datetime:
    if run.ended_at:
        return run.ended_at + LINGERS_FOR
    return run.heard_at + (FORGOTTEN_AFTER if run.lapsed else LAPSES_AFTER) if run.heard_at else FOREVER
