"""Seeded calendars on Olvi, held in memory, for trying the claim planner alone."""

from dataclasses import replace

from bot.cli.sandbox import OLVI_ZONE
from bot.core.capacity import Need, choices, first_fit
from bot.core.clock import HOUR, round_up
from bot.core.node import Gpu, Node
from bot.core.policy import Policy
from bot.core.reservation import Request, Reservation, Status
from bot.core.state import State, Turn
from tests.support.lab import moment

NODES = ("olvi-1", "olvi-2")
MIXED = {"a100": 5, "v100": 3}  # olvi-2, if it is mixed
NOW = moment("09:30")  # so that both bounds on a claim's start are whole hours
FIRST_HOUR = round_up(NOW, HOUR)


def empty(*, mixed=False, **settings):
    state = State.empty()
    for name in NODES:
        models = (
            [model for model, count in MIXED.items() for _ in range(count)]
            if mixed and name == NODES[1]
            else [None] * 8
        )
        state.nodes.put(Node(name, "", None, gpus=tuple(Gpu(index, None, model) for index, model in enumerate(models))))
    return Turn(Policy(OLVI_ZONE, **settings), state, NOW)


def fill(turn, rng, count, *, people, hours, spread, slack, with_deadlines):
    """Book `count` random requests, each at its first fit from a random hour within `spread`."""
    for number in range(1, count + 1):
        need = Need(f"p{rng.randrange(people)}", rng.choice([1, 2, 2, 3, 4, 4]), rng.choice(hours) * HOUR)
        node, earliest = turn.state.nodes[rng.choice(NODES)], FIRST_HOUR + rng.randint(-1, spread) * HOUR
        need = rng.choice(choices(turn, node, need)) if node.is_mixed else need
        if slot := first_fit(turn, node, need, earliest, NOW + turn.policy.horizon):
            deadline = slot.end + rng.randint(0, slack) * HOUR if rng.random() < with_deadlines else None
            status = Status.ACTIVE if slot.start <= NOW else Status.SCHEDULED
            made = Reservation(
                number, need.owner, Request(need.gpus, need.length, deadline=deadline), NOW, status, slot
            )
            turn.state.reservations.put(replace(made, approved_by="admin") if rng.random() < 0.05 else made)


def wish(rng, *, people, hours, within, slack):
    """Someone's need, and their request with a deadline."""
    need = Need(f"p{rng.randrange(people)}", rng.choice([1, 2, 3, 4, 4, 4]), rng.choice(hours) * HOUR)
    after = FIRST_HOUR + rng.choice([0, rng.randint(0, within)]) * HOUR
    deadline = after + need.length + rng.randint(0, slack) * HOUR
    return need, Request(need.gpus, need.length, rng.choice([None, *NODES]), after=after, deadline=deadline)
