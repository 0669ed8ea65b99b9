"""Random commands, jobs, waits and restarts, checked against a plain reading of the rules."""

import random
from datetime import timedelta

import pytest

from bot.core.clock import MINUTE
from tests.support.lab import PEOPLE

NODES = ["olvi-1", "olvi-2"]


def random_step(lab, rng, jobs, restarts=True):
    member, node = lab.members[rng.choice(PEOPLE)], rng.choice(NODES)
    key = f"R{rng.randint(1, len(lab.reservations()) + 1)}"
    start = rng.choice(["", "", "now", f"in {rng.randint(1, 600)}m", "after 6pm"])
    match rng.choice(["reserve"] * 4 + ["change", "run", "stop", "wait", "wait", "restart"]):
        case "reserve":
            length = rng.choice(["5m", "10m", "45m", "2h", "6h"])
            answer = member.says(f"/reserve {rng.randint(1, 4)} gpus {length} {rng.choice(['', node])} {start}")
            if answer.kind == "refused":
                assert (
                    member.says(rng.choice([b.command for b in answer.view.buttons if not b.asks])).kind == "booked"
                ), answer.text
        case "change":
            lab.admin.says(rng.choice([f"/cancel {key}", f"/move {key} {node}", f"/move {key} in 90m"]))
        case "run":
            jobs.append(member.runs(node, rng.sample(range(8), rng.randint(1, 3))))
        case "stop" if jobs:
            lab.stop(jobs.pop(rng.randrange(len(jobs))))
        case "wait":
            lab.wait(timedelta(seconds=rng.randint(1, 5400)))
        case "restart" if restarts:
            lab.restart()


@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_overbooked_offers_fit_and_the_past_stands(lab, seed):
    rng, jobs, past = random.Random(seed), [], {}
    for _ in range(80):
        random_step(lab, rng, jobs)
        reservations = lab.reservations()
        assert all(reservations[key] == old for key, old in past.items())
        past = {key: r for key, r in reservations.items() if not r.live}
        live = [r for r in reservations.values() if r.live]
        assert live == sorted(lab.engine.state.reservations, key=lambda r: r.number)
        for instant in {max(r.slot.start, lab.now) for r in live}:
            running = [r for r in live if r.slot.start <= instant < r.slot.end]
            for node in NODES:
                slots = [r.slot for r in running if r.slot.node == node]
                assert sum(slot.gpus for slot in slots) <= 8
                assert sum(slot.gpus for slot in slots if slot.end - slot.start > 10 * MINUTE) <= 7
            assert all(sum(r.gpus for r in running if r.owner == person) <= 4 for person in PEOPLE)
    lab.ignore_unread()


@pytest.mark.parametrize("seed", range(6))
def test_restarts_change_nothing_that_anyone_hears(make_lab, seed):
    heard = []
    for restarts in (True, False):
        lab, rng, jobs = make_lab(), random.Random(seed), []
        for _ in range(100):
            random_step(lab, rng, jobs, restarts)
        heard.append(sorted(lab.unread()))
        lab.ignore_unread()
    assert heard[0] == heard[1] != []
