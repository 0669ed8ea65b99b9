"""Times the claim planner on calendars of 200 reservations.

python -m tests.benchmarks.claims [SEED]
"""

import random
import statistics
import sys
from time import perf_counter

from bot.core import planner, rearranging
from bot.core.clock import DAY
from tests.support import calendars

CASES = 1000
# How the 200 reservations lie, and how the claims fall among them.
SHAPES = {
    "Back to back, a quarter with deadlines": ({"spread": 0, "with_deadlines": 0.25}, 30, 48),
    "Spread over a week": ({"spread": 168, "with_deadlines": 0.25}, 30, 24),
    "Back to back, all with deadlines": ({"spread": 0, "with_deadlines": 1}, 30, 48),
    "Full to the horizon, claims with a week's slack": ({"spread": 0, "with_deadlines": 0.25}, 9, 168),
}
SIZES = {"people": 20, "hours": [1, 2, 4, 6, 8, 12]}


def measure(rng, shape, horizon_days, slack):
    times, found = [], 0
    while len(times) < CASES:
        turn = calendars.empty(horizon=horizon_days * DAY)
        calendars.fill(turn, rng, 200, **SIZES, slack=24, **shape)
        for _ in range(100):
            need, request = calendars.wish(rng, **SIZES, within=120, slack=slack)
            if planner.place(turn, need, request, turn.now) is None:
                began = perf_counter()
                found += rearranging.best_plan(turn, need, request) is not None
                times.append((perf_counter() - began) * 1000)
    p99 = statistics.quantiles(times, n=100)[98]
    return f"{statistics.median(times):.1f} | {p99:.0f} | {max(times):.0f} | {found / len(times):.0%}"


if __name__ == "__main__":
    rng = random.Random(int(sys.argv[1]) if sys.argv[1:] else 1)
    print("| Calendar | Median, ms | p99 | Longest | Plan found |\n|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        print(f"| {name} | {measure(rng, *shape)} |", flush=True)
