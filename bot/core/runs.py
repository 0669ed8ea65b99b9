"""Jobs started with `dibs run`: finding each a reservation, and GPUs that no other job is given."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from bot.core import booking, changes, planner
from bot.core.availability import availability
from bot.core.capacity import Need
from bot.core.clock import DAY, FOREVER, MINUTE
from bot.core.maintenance import displacing
from bot.core.node import Node
from bot.core.notices import RunNotice
from bot.core.refusals import CannotRun, TooMany
from bot.core.reservation import Request, Reservation, Run, Status
from bot.core.state import Turn
from bot.core.usage import booked_by_runs, headroom, idle_on, kept_for_runs, usable_on, uses_of

MOST_RUNS = 500  # of one person on one node
LAPSES_AFTER = 5 * MINUTE
FORGOTTEN_AFTER = 30 * DAY
# The agent needs a moment to see that a job's process has gone.
LINGERS_FOR = timedelta(seconds=15)

Wait = Literal["approval", "start", "maintenance", "node", "gpus", "own jobs"]


def begin(turn: Turn, run: Run, length: timedelta | None, at_once: bool, note: str) -> Run:
    """`run` says who wants how many GPUs where. This gives it a reservation."""
    if turn.state.runs.get(run.id):
        return find(turn, run.id, run.person, run.node)
    if sum(other.person == run.person and other.is_under_way for other in turn.state.runs_on(run.node)) >= MOST_RUNS:
        raise TooMany("runs", MOST_RUNS)
    usable = [r for r in _own_here(turn, run) if r.status is Status.ACTIVE or not at_once]
    usable = [r for r in usable if not (length and _runs_into_maintenance(turn, r, length))]
    with_room = [reservation for reservation in usable if _room_in(turn, reservation) >= run.gpus]
    usable = with_room if with_room or length else usable  # with no length to book, it queues
    own = min(usable, key=lambda r: (max(r.placed.start, turn.now), _falls_short(turn, r, length)), default=None)
    request = Request(run.gpus, length, run.node, at_once=at_once, note=note) if length else None
    if request and (own is None or _is_outdone(turn, own, request)):
        own, run = booking.reserve(turn, run.person, request), replace(run, booked_it=True)
        # GPUs would be held idle for as long as those jobs last, which nobody knows.
        if own.slot and own.slot.start <= turn.now and _behind_own_jobs(turn, run, own, _just_left(turn, run)):
            raise CannotRun("own jobs")
    if own is None:
        raise CannotRun("no length")
    return turn.state.runs.put(replace(run, reservation=own.key))


def _runs_into_maintenance(turn: Turn, own: Reservation, length: timedelta) -> bool:
    start = max(own.placed.start, turn.now)
    return any(window.overlaps(start, start + length) for window in displacing(turn, own))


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
    if run.began_at is None and (run.ended_at or not _serves(turn, run)):
        raise CannotRun("reservation gone", run.reservation)
    if run.lapsed:
        kept = kept_for_runs(turn, turn.state.nodes[run.node])
        run = replace(run, lapsed=False, indices=tuple(i for i in run.indices if kept.get(i, run) == run))
    is_news = run.heard_at is not None and turn.now >= run.heard_at + MINUTE  # not every poll is worth a commit
    return turn.state.runs.put(replace(run, heard_at=turn.now) if is_news else run)


def finish(turn: Turn, run: Run, status: int | None) -> Run:
    """A reservation that someone has changed so that the job could not start is theirs now, and stays."""
    if run.ended_at:
        return run
    was_served, is_live = _serves(turn, run), turn.state.reservations.get(run.reservation) is not None
    run = turn.state.runs.put(replace(run, ended_at=turn.now, status=status if run.began_at else None))
    released = run.booked_it and is_live and (was_served or run.began_at is not None)
    if released:
        changes.close(turn, "release", run.person, run.reservation)
    if run.status is not None or not (run.began_at or was_served):
        turn.notices.append(RunNotice("finished", (run.person,), run, released))
    return run


def _serves(turn: Turn, run: Run) -> bool:
    reservation = turn.state.reservations.get(run.reservation)
    return (
        reservation is not None
        and reservation.gpus >= run.gpus
        and (reservation.slot or reservation.request).node == run.node
    )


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
    if turn.is_displaced(reservation, turn.now) and len(reservation.indices) < run.gpus:
        return "maintenance"
    if not node.known:
        return "node"
    if _behind_own_jobs(turn, run, reservation, set()):
        return "own jobs"
    if len(_free_in(turn, reservation)) < run.gpus:
        return "gpus" if reservation.is_short else "own jobs"
    return None


def _behind_own_jobs(turn: Turn, run: Run, reservation: Reservation, leaving: set[int]) -> bool:
    """Whether, on top of its owner's other jobs, it would pass their limit or take the spare."""
    node = turn.state.nodes[run.node]
    idle, kept = set(usable_on(turn, node)), kept_for_runs(turn, node)
    held = {use.gpu for use in uses_of(turn, run.person, node)}
    not_yet_held = sum(kept[index].person == run.person for index in idle.intersection(kept))
    starting = 0 if reservation.status is Status.ACTIVE else reservation.gpus
    if headroom(turn, run.person, node.name, starting=starting) + len(held & leaving) - not_yet_held < run.gpus:
        return True
    # A booking takes its owner's running jobs to be the ones that it is for, so its fit left them out.
    spare = turn.spare_on(node) if reservation.placed.length > turn.policy.short_job else 0
    on_top = run.booked_it and bool(held.difference(kept, leaving))
    return on_top and len((idle | leaving).difference(kept)) - run.gpus < spare


def _just_left(turn: Turn, run: Run) -> set[int]:
    return {index for other in turn.state.runs_on(run.node) if other.ended_at for index in other.indices}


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
    model = node.model_of(reserved[0]) if reserved else None
    more = (replace(free, by_model={model: free.by_model[model]}) if model else free).of_one_model(lacking)
    if len(more) < lacking:
        raise CannotRun("none available")
    if headroom(turn, person, node.name) < lacking + sum(index in idle for index in reserved):
        raise CannotRun("at the limit")
    return sorted(reserved + more), False


def _own_here(turn: Turn, run: Run) -> list[Reservation]:
    own = (r for r in turn.state.reservations_of(run.person) if r.slot and r.slot.node == run.node)
    return [r for r in own if r.gpus >= run.gpus and not _is_for_a_run(turn, r)]


def _room_in(turn: Turn, reservation: Reservation) -> int:
    """How many of its GPUs neither a job from `dibs run` nor any other of its owner's has."""
    node, runs = turn.state.nodes[reservation.placed.node], turn.state.runs_on(reservation.placed.node)
    of_runs = {index for run in runs if not run.lapsed for index in run.indices}
    busy = {use.gpu for use in uses_of(turn, reservation.owner, node)}.intersection(reservation.indices) - of_runs
    return (
        reservation.gpus - len(busy) - sum(r.gpus for r in runs if r.reservation == reservation.key and r.is_under_way)
    )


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
