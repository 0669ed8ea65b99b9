"""The least disturbing plan that lets a request meet its deadline.

The search is over which reservations to lift from the calendar, fewest first. With a set lifted, the claim goes at
its earliest fit, which is never worse: a move only helps if it ends up after the claim's start. Putting the lifted
ones back, each at its earliest fit and in every order, then gives their least total delay.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from bot.core import planner
from bot.core.capacity import Crowding, Need, crowded_spans, first_fit
from bot.core.clock import FOREVER, MINUTE, floor_minute, round_up
from bot.core.model import Claim, Move, Node, Request, Reservation, Slot, Status
from bot.core.state import Turn

MOST_MOVES = 3
LEAD = 30 * MINUTE
# In units of about a microsecond, but counted rather than timed, so that the same question gets the same answer.
EFFORT = 40_000

_Lifted = frozenset[str]


class _Exhausted(Exception):
    pass


def best_plan(turn: Turn, need: Need, request: Request, most_moves: int = MOST_MOVES) -> Claim | None:
    """For a request with a deadline that fits nowhere as things stand."""
    policy, soonest = turn.policy, planner.soonest_start(turn, request)
    latest = min(
        planner.given_start(turn, request) or FOREVER, planner.latest_start(turn, request.deadline, need.length)
    )
    answers_due = policy.after_waking(turn.now, policy.answer_within)
    for earliest in dict.fromkeys(max(soonest, round_up(at + LEAD, 5 * MINUTE)) for at in (answers_due, turn.now)):
        if earliest <= latest and (plan := _Search(turn, need, request.node, earliest, latest).best(most_moves)):
            return plan
    return None


def holds_good(turn: Turn, need: Need, claim: Claim) -> bool:
    """Whether the plan still fits. As with any booking, jobs that started since do not count against it."""
    need = replace(need, lifted=need.lifted | {move.key for move in claim.moves})
    for owner, slot in (need.owner, claim.slot), *((move.owner, move.new) for move in claim.moves):
        need = replace(need, owner=owner, gpus=slot.gpus, length=slot.length)
        if any(crowded_spans(turn, turn.state.nodes[slot.node], need, slot.start, slot.end, turn.now)):
            return False
        need = replace(need, planned=(*need.planned, (owner, slot)))
    return True


class _Search:
    def __init__(self, turn: Turn, need: Need, named: str | None, earliest: datetime, latest: datetime) -> None:
        self._turn, self._need, self._earliest, self._latest = turn, need, earliest, latest
        self._nodes = planner.candidates(turn, named)
        others = (claim for reservation, claim in turn.state.open_claims() if reservation.key not in need.lifted)
        self._spoken_for = {move.key for claim in others for move in claim.moves}
        self._effort = EFFORT
        self._plans: list[Claim] = []

    def best(self, most_moves: int) -> Claim | None:
        """If the effort runs out, the best so far."""
        widened: dict[str, list[_Lifted]] = {}
        with suppress(_Exhausted):
            for size in range(1, most_moves + 1):
                for node in self._nodes:
                    sets = dict.fromkeys([*self._clearing(node, size), *widened.get(node.name, ())])
                    widened[node.name] = []
                    for lifted in sets:
                        stuck = self._try(node, lifted)
                        if size < most_moves and not self._plans:
                            widened[node.name] += (lifted | {key} for key in self._hemming_in(stuck, lifted))
                if self._plans:
                    break
        if not self._plans:
            return None
        least = min(map(_cost, self._plans))
        # On one node, whoever booked last gives way.
        tied = sorted((plan for plan in self._plans if _cost(plan) == least), key=self._numbers)
        by_slot = {plan.slot: plan for plan in tied}
        return by_slot[planner.preferred(self._turn, self._need, list(by_slot))]

    def _numbers(self, plan: Claim) -> list[int]:
        return sorted(self._turn.state.reservations[move.key].number for move in plan.moves)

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

    def _clearing(self, node: Node, size: int) -> Iterator[_Lifted]:
        """The sets of this size that may clear the claim's way at some start."""
        need, earliest = self._need, planner.open_from(self._turn, node, self._earliest)
        until = self._latest + need.length
        spans = self._crowding(node, need, earliest, until)
        movable = self._movable(self._turn.state.reservations_on(node.name), earliest, until)
        span_ends = [span.ends for span in spans]
        covering: list[list[tuple[str, int]]] = [[] for _ in spans]
        for reservation in movable:
            first, last = (bisect_right(span_ends, end) for end in (reservation.placed.start, reservation.placed.end))
            for there in covering[first:last]:
                there.append((reservation.key, reservation.gpus))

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
                # By the sums this smaller set would do, yet it gave no plan. Perhaps it frees less than it books.
                left = self._crowding(node, replace(need, lifted=need.lifted | lifted), start, end)
                if not left:
                    return
                index = min(bisect_right(span_ends, left[0].begins), len(spans) - 1)
            for key, _ in covering[index] if len(lifted) < size else ():
                if key not in lifted:
                    yield from widen(lifted | {key}, index, start)

        for index, start in enumerate([earliest, *span_ends]):
            if start <= self._latest:
                yield from widen(frozenset(), index, start)

    def _try(self, node: Node, lifted: _Lifted) -> list[Reservation]:
        """Record the plans that lift this set, and say which of its reservations found no place in some order."""
        need = replace(self._need, lifted=self._need.lifted | lifted)
        slot = self._fit(node, need, planner.open_from(self._turn, node, self._earliest), self._latest)
        if slot is None:
            return []
        stuck: dict[str, Reservation] = {}

        def put_back(moves: tuple[Move, ...], waiting: list[Reservation]) -> None:
            if not waiting:
                self._plans.append(Claim(slot, tuple(move for move in moves if move.delay)))
            planned = ((need.owner, slot), *((move.owner, move.new) for move in moves))
            nexts = []
            for r in waiting:
                old = r.placed
                latest = planner.latest_start(self._turn, r.request.deadline, old.length)
                own = Need(r.owner, old.gpus, old.length, lifted=need.lifted, planned=planned)
                new = self._fit(self._turn.state.nodes[old.node], own, old.start, latest)
                if new is None:  # nor will it fit once more are back
                    stuck[r.key] = r
                    return
                nexts.append(Move(r.key, r.owner, old, new))
            for move in nexts:
                put_back((*moves, move), [r for r in waiting if r.key != move.key])

        put_back((), sorted((self._turn.state.reservations[key] for key in lifted), key=lambda r: r.placed.start))
        return list(stuck.values())

    def _hemming_in(self, stuck: list[Reservation], lifted: _Lifted) -> list[str]:
        """What else would have to be lifted for these to find a place."""
        state = self._turn.state
        found: dict[str, None] = {}
        for r in stuck:
            near = state.reservations_on(r.placed.node) + state.reservations_of(r.owner)
            self._spend(len(near))
            since = max(r.placed.start, self._earliest)
            found |= dict.fromkeys(other.key for other in self._movable(near, since, r.request.deadline or FOREVER))
        return [key for key in found if key not in lifted]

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
