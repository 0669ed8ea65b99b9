"""The least disturbing plan that lets a request meet its deadline.

The search is over which reservations to lift from the calendar, fewest first. With a set lifted, the claim goes at
its earliest fit, which is never worse: a move only helps if it ends up after the claim's start. Putting the lifted
ones back, each at its earliest fit and in every order, then gives their least total delay. One that finds
no place is in the claim's position itself, and its way is cleared by the same search.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.core import planner
from bot.core.capacity import Crowding, Need, choices, crowded_spans, first_fit
from bot.core.clock import FOREVER, MINUTE, floor_minute, round_up
from bot.core.node import Node
from bot.core.reservation import Claim, Move, Request, Reservation, Slot, Status
from bot.core.state import Turn

MOST_MOVES = 3
LEAD = 30 * MINUTE
# In units of about a microsecond, but counted rather than timed, so that the same question gets the same answer.
EFFORT = 45_000

_Lifted = frozenset[str]
_Sets = Callable[[int], Iterable[_Lifted]]  # gives sets of the size that it is asked for


class _Exhausted(Exception):
    pass


def best_plan(
    turn: Turn, need: Need, request: Request, most_moves: int = MOST_MOVES, *, may_hurry: bool = True
) -> Claim | None:
    """For a request with a deadline that fits nowhere as things stand."""
    policy, soonest = turn.policy, planner.soonest_start(turn, request)
    latest = min(
        planner.given_start(turn, request) or FOREVER, planner.latest_start(turn, request.deadline, need.length)
    )
    answers_due = policy.after_waking(turn.now, policy.answer_within)
    unhurried, hurried = (max(soonest, round_up(at + LEAD, 5 * MINUTE)) for at in (answers_due, turn.now))
    plan = _Search(turn, need, request.node, unhurried, latest, EFFORT).best(most_moves)
    if plan or not may_hurry:
        return plan
    latest = min(latest, unhurried - timedelta.resolution)
    return _Search(turn, need, request.node, hurried, latest, EFFORT // 3).best(most_moves)


def holds_good(turn: Turn, need: Need, claim: Claim) -> bool:
    """Whether the plan still fits. As with any booking, jobs that started since do not count against it."""
    need = replace(need, lifted=need.lifted | {move.key for move in claim.moves})
    for owner, slot in claim.bookings(need.owner):
        need = replace(need, owner=owner, gpus=slot.gpus, length=slot.length, model=slot.model)
        if any(crowded_spans(turn, turn.state.nodes[slot.node], need, slot.start, slot.end, turn.now)):
            return False
        need = replace(need, planned=(*need.planned, (owner, slot)))
    return True


class _Search:
    def __init__(
        self, turn: Turn, need: Need, named: str | None, earliest: datetime, latest: datetime, effort: int
    ) -> None:
        self._turn, self._need, self._earliest, self._latest, self._effort = turn, need, earliest, latest, effort
        self._nodes = planner.candidates(turn, named) if earliest <= latest else []
        others = (claim for reservation, claim in turn.state.open_claims() if reservation.key not in need.lifted)
        self._spoken_for = {move.key for claim in others for move in claim.moves}
        self._plans: list[Claim] = []

    def best(self, most_moves: int) -> Claim | None:
        """If the effort runs out, the best so far."""
        leads: list[tuple[Node, Need, _Sets]] = [
            (node, need, partial(self._clearing, node, need, self._opens(node), self._latest, frozenset()))
            for node in self._nodes
            for need in choices(self._turn, node, self._need)
        ]
        tried = set()
        with suppress(_Exhausted):
            for size in range(1, most_moves + 1):
                for node, need, sets in list(leads):
                    for lifted in sets(size):
                        if (node.name, need.model, lifted) not in tried:
                            tried.add((node.name, need.model, lifted))
                            leads += ((node, need, lead) for lead in self._try(node, need, lifted))
                if self._plans:
                    break
        if not self._plans:
            return None
        least = min(map(_cost, self._plans))
        tied = sorted((plan for plan in self._plans if _cost(plan) == least), key=self._fairness)
        by_slot = {plan.slot: plan for plan in tied}
        return by_slot[planner.preferred(self._turn, self._need, list(by_slot))]

    def _fairness(self, plan: Claim) -> tuple[list[int], timedelta]:
        """Greatest for the plan in which whoever booked last gives way, and the delay is shared most evenly."""
        numbers = sorted(self._turn.state.reservations[move.key].number for move in plan.moves)
        return numbers, -max((move.delay for move in plan.moves), default=timedelta())

    def _movable(self, reservations: Iterable[Reservation], since: datetime, until: datetime) -> list[Reservation]:
        return [
            r
            for r in reservations
            if r.status is Status.SCHEDULED
            and r.placed.start < until
            and r.placed.end > since
            and r.owner != self._need.owner
            and r.approved_by is None
            and r.placed.end < (r.request.deadline or FOREVER)
            and r.key not in self._spoken_for
        ]

    def _near(self, node: str, owner: str, since: datetime, until: datetime, lifted: _Lifted) -> list[Reservation]:
        """What could be lifted to make room for this owner: on the node, or within their own limit elsewhere."""
        state = self._turn.state
        elsewhere = [r for r in state.reservations_of(owner) if r.slot and r.slot.node != node]
        near = [*state.reservations_on(node), *elsewhere]
        self._spend(len(near))
        return [r for r in self._movable(near, since, until) if r.key not in lifted]

    def _clearing(
        self, node: Node, need: Need, earliest: datetime, latest: datetime, already: _Lifted, size: int
    ) -> Iterator[_Lifted]:
        """The sets of this size, `already` among them, that may clear the way for `need` at some start."""
        until = latest + need.length
        spans = self._crowding(node, need, earliest, until)
        span_ends = [span.ends for span in spans]
        covering: list[list[tuple[str, int]]] = [[] for _ in spans]
        for other in self._near(node.name, need.owner, earliest, until, already):
            first, last = (bisect_right(span_ends, end) for end in (other.placed.start, other.placed.end))
            for there in covering[first:last]:
                there.append((other.key, other.gpus))

        def widen(lifted: _Lifted, index: int, start: datetime) -> Iterator[_Lifted]:
            end = floor_minute(start) + need.length
            while index < len(spans) and spans[index].begins < end:
                self._spend(2)
                if sum(gpus for key, gpus in covering[index] if key in lifted) < max(1, spans[index].excess):
                    break
                index += 1
            else:
                if len(lifted) == size:
                    yield lifted
                    return
                # By the sums this smaller set would do, but it may free less than it books.
                left = self._crowding(node, replace(need, lifted=need.lifted | lifted), start, end)
                if not left:
                    return
                index = min(bisect_right(span_ends, left[0].begins), len(spans) - 1)
            for key, _ in covering[index] if len(lifted) < size else ():
                if key not in lifted:
                    yield from widen(lifted | {key}, index, start)

        for index, start in enumerate([earliest, *span_ends]):
            if start <= latest:
                yield from widen(already, index, start)

    def _try(self, node: Node, need: Need, lifted: _Lifted) -> list[_Sets]:
        """Record the plans that lift this set. For when there are none, say which larger sets are worth a try."""
        state, need = self._turn.state, replace(need, lifted=need.lifted | lifted)
        slot = self._fit(node, need, self._opens(node), self._latest)
        if slot is None:
            return []
        leads: list[_Sets] = []

        def put_back(moves: tuple[Move, ...], waiting: list[Reservation]) -> None:
            if not waiting:
                self._plans.append(Claim(slot, tuple(move for move in moves if move.delay)))
            planned = tuple(Claim(slot, moves).bookings(need.owner))
            nexts = []
            for r in waiting:
                old, home = r.placed, state.nodes[r.placed.node]
                latest = planner.latest_start(self._turn, r.request.deadline, old.length)
                own = Need(r.owner, old.gpus, old.length, lifted=need.lifted, planned=planned, model=old.model)
                if new := self._fit(home, own, old.start, latest):
                    nexts.append(Move(r.key, r.owner, old, new))
                    continue
                # Nor will it fit once more are back. If some are back already, anything near it may undo the jam.
                clear_its_way = partial(self._clearing, home, own, max(old.start, slot.start), latest, lifted)
                leads.append(partial(self._one_more, r, lifted) if moves else clear_its_way)
                return
            for move in nexts:
                put_back((*moves, move), [r for r in waiting if r.key != move.key])

        waiting = [state.reservations[key] for key in lifted]
        put_back((), sorted(waiting, key=lambda r: (r.request.deadline or FOREVER, r.number)))
        return leads

    def _one_more(self, stuck: Reservation, lifted: _Lifted, size: int) -> list[_Lifted]:
        slot, until = stuck.placed, stuck.request.deadline or FOREVER
        near = self._near(slot.node, stuck.owner, slot.start, until, lifted) if size == len(lifted) + 1 else []
        return [lifted | {other.key} for other in near]

    def _opens(self, node: Node) -> datetime:
        return planner.open_from(self._turn, node, self._earliest)

    def _crowding(self, node: Node, need: Need, since: datetime, until: datetime) -> list[Crowding]:
        self._spend_on(node)
        return list(crowded_spans(self._turn, node, need, since, until, self._turn.notice_ends))

    def _fit(self, node: Node, need: Need, earliest: datetime, latest: datetime) -> Slot | None:
        self._spend_on(node)
        return first_fit(self._turn, node, need, earliest, latest)

    def _spend_on(self, node: Node) -> None:
        self._spend(20 + len(self._turn.state.reservations_on(node.name)))

    def _spend(self, effort: int) -> None:
        self._effort -= effort
        if self._effort < 0:
            raise _Exhausted


def _cost(plan: Claim) -> tuple[int, timedelta, datetime]:
    return len(plan.moves), plan.delay, plan.slot.start
