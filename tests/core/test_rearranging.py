"""The claim planner against a search that tries everything, hour by hour, and shares no code with it."""

import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

from bot.core import planner, rearranging
from bot.core.clock import HOUR, MINUTE
from bot.core.node import Holding
from bot.core.reservation import Slot
from tests.support import calendars
from tests.support.calendars import FIRST_HOUR, MIXED, NODES, NOW

HORIZON = 30  # the last hour at which anything may start
NOTICE_ENDS = 4


def hour(moment):
    return (moment - FIRST_HOUR) // HOUR


class Grid:
    """Loads by hour. A one-hour reservation counts as short, so that the spare's rule is tried too."""

    def __init__(self, turn):
        self.load = Counter()
        for node in turn.state.nodes:
            for at in range(-1, NOTICE_ENDS):
                self.load["all", node.name, at] = self.load["long", node.name, at] = len(node.holdings)
        for reservation in turn.state.reservations:
            self.add(reservation.owner, reservation.slot, hour(reservation.slot.start))

    def cells(self, owner, slot, start):
        for at in range(start, start + slot.length // HOUR):
            yield from [(("all", slot.node, at), 8), (("own", owner, at), 4)]
            if slot.model:
                yield (slot.model, slot.node, at), MIXED[slot.model]
            if slot.length > HOUR:
                yield ("long", slot.node, at), 7

    def add(self, owner, slot, start, sign=1):
        for cell, _ in self.cells(owner, slot, start):
            self.load[cell] += sign * slot.gpus

    def fits(self, owner, slot, start):
        return all(self.load[cell] + slot.gpus <= most for cell, most in self.cells(owner, slot, start))


def last_start(reservation):
    deadline = reservation.request.deadline
    return min(HORIZON, hour(deadline - reservation.slot.length)) if deadline else HORIZON


def least_delay(grid, waiting, bound):
    """Below `bound`, or else `bound`."""
    if not waiting:
        return min(0, bound)
    first, *rest = waiting
    for start in range(hour(first.slot.start) + 1, last_start(first) + 1):
        delay = start - hour(first.slot.start)
        if delay + len(rest) >= bound:
            break
        if grid.fits(first.owner, first.slot, start):
            grid.add(first.owner, first.slot, start)
            bound = delay + least_delay(grid, rest, bound - delay)
            grid.add(first.owner, first.slot, start, -1)
    return bound


def exhaustive(turn, need, request):
    """The least (moves, hours of delay, start), or None."""
    grid, no_plan = Grid(turn), 999
    movable = [
        r for r in turn.state.reservations if r.status == "scheduled" and r.owner != need.owner and not r.approved_by
    ]
    slots = [
        Slot(node, need.gpus, NOW, NOW + need.length, model)
        for node in NODES
        if request.node in (None, node)
        for model in {gpu.model for gpu in turn.state.nodes[node].gpus}
    ]
    for earliest in (2, 0):
        starts = range(max(earliest, hour(request.after)), min(HORIZON, hour(request.deadline - need.length)) + 1)
        for count in (1, 2, 3):
            found = [(no_plan, 0)]
            for lifted in combinations(sorted(movable, key=last_start), count):
                for r in lifted:
                    grid.add(r.owner, r.slot, hour(r.slot.start), -1)
                for slot in slots:
                    for start in (start for start in starts if grid.fits(need.owner, slot, start)):
                        grid.add(need.owner, slot, start)
                        bound = min(found)[0] + 1
                        if (delay := least_delay(grid, lifted, bound)) < bound:
                            found.append((delay, start))
                        grid.add(need.owner, slot, start, -1)
                for r in lifted:
                    grid.add(r.owner, r.slot, hour(r.slot.start))
            if min(found)[0] < no_plan:
                return count, *min(found)
    return None


def cases(seed, mixed=False):
    """Requests that fit nowhere as things stand."""
    rng = random.Random(seed)
    while True:
        turn = calendars.empty(
            mixed=mixed, horizon=HORIZON * HOUR + 30 * MINUTE, short_job=HOUR, notice=NOTICE_ENDS * HOUR + 30 * MINUTE
        )
        jobs = tuple(Holding(gpu, "visitor", NOW, (1,)) for gpu in range(rng.choice([0, 0, 0, 2])))
        turn.state.nodes.put(replace(turn.state.nodes["olvi-1"], holdings=jobs))
        sizes = {"people": 8, "hours": [1, 2, 3, 4, 6, 8]}
        calendars.fill(
            turn, rng, rng.randint(6, 14), **sizes, spread=8, slack=8, with_deadlines=rng.choice([0.25, 0.6])
        )
        need, request = calendars.wish(rng, **sizes, within=6, slack=6)
        if planner.place(turn, need, request, NOW) is None:
            yield turn, need, request


@pytest.mark.parametrize(("seed", "mixed"), [(seed, seed > 3) for seed in range(6)])
def test_the_planner_finds_the_least_disturbing_plan_whenever_there_is_one(seed, mixed):
    moves = Counter()
    for _, (turn, need, request) in zip(range(250), cases(seed, mixed), strict=False):
        plan = rearranging.best_plan(turn, need, request)
        cost = plan and (len(plan.moves), plan.delay // HOUR, hour(plan.slot.start))
        assert cost == exhaustive(turn, need, request), (need, request, plan)
        assert plan is None or rearranging.holds_good(turn, need, plan)
        moves[cost and cost[0]] += 1
    assert moves.keys() == {None, 1, 2, 3}


def test_the_search_gives_up_after_a_fixed_effort(monkeypatch):
    """Every reservation could move but none has anywhere to go, which leaves the most sets to try."""
    rng, turn, fits = random.Random(1), calendars.empty(horizon=100 * HOUR), []
    calendars.fill(turn, rng, 600, people=40, hours=[2], spread=0, slack=0, with_deadlines=0)
    need, request = calendars.wish(rng, people=1, hours=[2], within=0, slack=0)
    need, request = replace(need, owner="newcomer", gpus=4), replace(request, node=None, deadline=NOW + 90 * HOUR)
    first_fit = rearranging.first_fit
    monkeypatch.setattr(rearranging, "first_fit", lambda *args: fits.append(1) or first_fit(*args))
    assert rearranging.best_plan(turn, need, request) is None
    assert 100 < len(fits) < 2000
