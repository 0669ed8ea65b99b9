"""The quick way through a large cluster, and what is remembered between turns, against working it all out afresh."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.core import planner
from bot.core.availability import availability
from bot.core.capacity import Need
from bot.core.clock import DAY, HOUR, MINUTE
from bot.core.downtime import Maintenance
from bot.core.filters import ANY, Filter
from bot.core.memo import Memo
from bot.core.model import Link
from bot.core.node import Gpu, Holding, Node
from bot.core.policy import NodeGroup, Policy, Tier
from bot.core.reservation import Request, Reservation, Run, Slot, Status
from bot.core.state import State, Turn

NOW = datetime(2027, 1, 11, 12, 0, 7, tzinfo=UTC)
PEOPLE = [f"user{number}" for number in range(30)]
CARDS = [["A100"] * 8, ["A100"] * 8, ["V100"] * 4, ["T4"] * 2, ["A100"] * 5 + ["V100"] * 3]
SETTINGS = [
    {},
    {"max_gpus": 16},
    {"limit_per": "node"},
    {"burst_gpus": 6},
    {"groups": {"some": NodeGroup(frozenset(["n-1*"]))}, "tiers": {"low": Tier(group="some", max_gpus=2)}},
]


def cluster(rng):
    state = State.empty()
    for number in range(20):
        gpus = tuple(Gpu(index, None, model) for index, model in enumerate(rng.choice(CARDS)))
        state.nodes.put(Node(f"n-{number}", "", None, gpus=gpus))
    for _ in range(300):
        change(rng, state, NOW)
    return state


def change(rng, state, now):
    node, person, number = rng.choice(list(state.nodes)), rng.choice(PEOPLE), rng.randrange(150)
    start = now.replace(second=0) + 5 * MINUTE * rng.randrange(-24, 100)
    end, gpus = start + rng.choice([10 * MINUTE, HOUR, 3 * HOUR, 9 * HOUR]), rng.sample(node.healthy, 2)
    match rng.choice(["book"] * 10 + ["jobs"] * 5 + ["link"] * 5 + ["maintain", "run", "cancel"]):
        case "book" if end > now:
            slot = Slot(node.name, rng.randint(1, 3), start, end, rng.choice(list(node.models)))
            status = Status.ACTIVE if start <= now else Status.SCHEDULED
            state.reservations.put(Reservation(number, person, Request(slot.gpus, slot.length), now, status, slot))
        case "jobs":
            held = (Holding(gpu, rng.choice([person, *PEOPLE[:3], None]), now - HOUR, (1,)) for gpu in gpus)
            state.nodes.put(replace(node, holdings=tuple(held)))
        case "link":
            state.links.put(Link(person, rng.choice([person, *PEOPLE[:3]]), "admin"))
        case "maintain":
            state.maintenance.put(Maintenance(number % 5, node.name, tuple(gpus), start, end, "admin"))
        case "run":
            state.runs.put(Run(str(number % 5), person, node.name, "R999", False, 2, now, now, tuple(gpus)))
        case "cancel":
            state.reservations.remove(f"R{number}")


def turns(rng, seed, count):
    """Each on a draft with changes of its own, half of which are thrown away."""
    policy, state = Policy(ZoneInfo("UTC"), **SETTINGS[seed % len(SETTINGS)]), cluster(rng)
    for minutes in range(count):
        draft, now = state.draft(), NOW + 3 * minutes * MINUTE
        for _ in range(3):
            change(rng, draft, now)
        yield Turn(policy, draft, now)
        if rng.random() < 0.5:
            state.adopt(draft)


@pytest.mark.parametrize("seed", range(10))
def test_the_best_slot_is_the_one_that_a_search_of_every_node_finds(seed):
    rng, found = random.Random(seed), 0
    for turn in turns(rng, seed, 60):
        length = rng.choice([5 * MINUTE, 45 * MINUTE, 2 * HOUR, 6 * HOUR])
        need = Need(rng.choice(PEOPLE[:8]), rng.choice([1, 2, 3, 4, 4, 6, 8]), length, approved=rng.random() < 0.3)
        need = replace(need, lifted=frozenset([f"R{rng.randrange(150)}"]), wanted=rng.choice([ANY, Filter(("V100",))]))
        earliest = turn.now + rng.choice([timedelta(), timedelta(), HOUR, 3 * HOUR])
        search = turn, need, list(turn.state.nodes), earliest, earliest + rng.choice([timedelta(), 2 * HOUR, DAY])
        slot = planner.best(*search)
        assert slot == planner.best_of_all(*search)
        found += slot is not None
    assert 10 < found < 60


@pytest.mark.parametrize("seed", range(3))
def test_what_is_available_is_never_out_of_date(seed, monkeypatch):
    for turn in turns(random.Random(seed), seed, 100):
        remembered = [availability(turn, node) for node in turn.state.nodes]
        with monkeypatch.context() as patch:
            patch.setattr(Memo, "get", lambda memo, name, basis, work, *arguments: work(*arguments))
            assert remembered == [availability(turn, node) for node in turn.state.nodes]


def test_a_draft_finds_by_tag_what_a_look_at_every_row_does():
    for turn in turns(random.Random(0), 0, 100):
        rows = list(turn.state.reservations)
        assert turn.state.reservations.keys() == {r.key for r in rows}
        for node in turn.state.nodes:
            assert list(turn.state.reservations_on(node.name)) == [r for r in rows if r.slot.node == node.name]
