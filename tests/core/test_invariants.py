"""Random commands, button presses, jobs, waits and restarts, checked against a plain reading of the rules."""

import random
from datetime import timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from bot.cli.simulation import OLVI, Cards, Hardware
from bot.core.clock import MINUTE
from tests.support.lab import PEOPLE, Lab

NODES = ["olvi-1", "olvi-2"]
CHANGES = ["cancel {}", "move {} olvi-2", "move {} in 90m", "resize {} 1", "resize {} 4", "resize {} 6", "extend {} 2h"]
ANSWERS = ["object {} why", "keep {}", "escalate {}", "withdraw {}", "accept {}", "decline {}", "snooze {}"]
WHICH = ["", "gpu 3", "gpus 0-3", "gpus 2,5"]
WINDOWS = ["2h now", "20m now", "1h in 30m", "3h in 4h", "from in 9h"]

people, index = st.sampled_from(PEOPLE), st.integers(0, 999)


def pick(items, number):
    return items[number % len(items)]


class Olvi(RuleBasedStateMachine):
    hardware = OLVI

    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.lab, self.jobs = Lab(Path(self.folder.name), hardware=self.hardware, commands_per_minute=9999), []
        self.before, self.then = {}, self.lab.now
        self.run_ids = count()
        self.touched = set()  # what the last step's command named, and so may have changed

    def teardown(self):
        self.lab.close()
        self.folder.cleanup()

    def say(self, who, text, card=None):
        self.touched.update(text.split()[1:2])
        return self.lab.members[who].says(text, card=card)

    def live(self):
        return sorted(self.lab.engine.state.reservations, key=lambda r: r.number)

    @initialize(night=st.booleans(), waited=st.sampled_from(["0m", "2h"]))
    def begin_with_a_full_day(self, night, waited):
        self.lab.wait("11h" if night else "0m")
        self.jobs += self.lab.erin.runs("olvi-1", range(3), busy=False), self.lab.dave.runs("olvi-1", [3, 4])
        for who in PEOPLE[:4]:
            self.say(who, "/reserve 4 gpus 3h olvi-1")
        self.lab.wait(waited)

    @rule(
        who=people,
        gpus=st.sampled_from([1, 2, 3, 4, 4, 6, 8]),
        length=st.sampled_from(["5m", "10m", "45m", "2h", "6h"]),
        node=st.sampled_from(["", *NODES]),
        start=st.sampled_from(["", "now", "in 20m", "in 4h", "after 6pm"]),
    )
    def reserve(self, who, gpus, length, node, start):
        answer = self.say(who, f"/reserve {gpus} gpus {length} {node} {start}")
        offers = [button.command for button in answer.view.buttons if not button.asks]
        if answer.kind == "refused" and offers != ["/schedule"]:
            assert self.say(who, offers[-1]).kind == "booked", answer.text

    @precondition(lambda self: any(r.status == "scheduled" for r in self.live()))
    @rule(who=people, number=index, hours=st.integers(1, 7), slack=st.sampled_from([0, 1]))
    def claim(self, who, number, hours, slack):
        slot = pick([r for r in self.live() if r.status == "scheduled"], number).slot
        after, by = (f"{at:%Y-%m-%d %H:%M} UTC" for at in (slot.start, slot.start + timedelta(hours=hours + slack)))
        self.say(who, f"/reserve 4 gpus {hours}h {slot.node} after {after} by {by}")

    @precondition(lambda self: self.live())
    @rule(number=index, command=st.sampled_from(CHANGES), by_admin=st.booleans())
    def change(self, number, command, by_admin):
        reservation = pick(self.live(), number)
        self.say("admin" if by_admin else reservation.owner, "/" + command.format(reservation.key))

    @precondition(lambda self: self.live())
    @rule(who=people, number=index, command=st.sampled_from(ANSWERS))
    def answer(self, who, number, command):
        self.say(who, "/" + command.format(pick(self.live(), number).key))

    @precondition(lambda self: self.buttons())
    @rule(number=index)
    def press(self, number):
        who, heard, button = pick(self.buttons(), number)
        self.say(who, button.command + (" 2h" if button.asks else ""), heard.id)

    def buttons(self):
        return [(who, h, b) for who, member in self.lab.members.items() for h in member.unread for b in h.view.buttons]

    @precondition(lambda self: self.lab.engine.state.open_claims())
    @rule(number=index)
    def accept(self, number):
        reservation, claim = pick(self.lab.engine.state.open_claims(), number)
        self.say(pick(claim.moves, number).owner, f"/accept {reservation.key}")

    @rule(who=people, gpus=st.integers(1, 4), length=st.sampled_from(["", "10m", "2h"]), at_once=st.booleans())
    def dibs_run(self, who, gpus, length, at_once):
        self.lab.call(who, "run", length, "olvi-2", gpus=gpus, at_once=at_once, run=f"{next(self.run_ids):032x}")

    @precondition(lambda self: list(self.lab.engine.state.runs))
    @rule(number=index, action=st.sampled_from(["poll", "finish"]))
    def dibs_goes_on(self, number, action):
        run = pick(self.lab.engine.state.runs_on("olvi-2"), number)
        self.lab.call(run.person, action, node="olvi-2", run=run.id, status=0)

    @rule(who=people, gpus=st.integers(1, 7))
    def watch(self, who, gpus):
        self.say(who, f"/watch {gpus} gpus")

    @rule(
        who=people | st.none(),
        node=st.sampled_from(NODES),
        gpus=st.sets(st.integers(0, 7), min_size=1, max_size=4),
        busy=st.booleans(),
    )
    def start_a_job(self, who, node, gpus, busy):
        self.jobs.append(self.lab.run(who, node, gpus, busy=busy))

    @precondition(lambda self: self.jobs)
    @rule(number=index)
    def stop_a_job(self, number):
        self.lab.stop(self.jobs.pop(number % len(self.jobs)))

    @rule(seconds=st.sampled_from([20, 70, 900, 1800, 3600, 7200]))
    def wait(self, seconds):
        self.lab.wait(timedelta(seconds=seconds))

    @rule(down_for=st.sampled_from(["0m", "0m", "3h"]))
    def restart(self, down_for):
        self.lab.restart(down_for)

    @rule(node=st.sampled_from(NODES), which=st.sampled_from(WHICH), when=st.sampled_from(WINDOWS))
    def maintain(self, node, which, when):
        posts = len(self.lab.channel)
        assert self.say("admin", f"/maintenance {node} {which} {when}").kind == "maintenance"
        assert all(post.kind == "mention" for post in self.lab.channel[posts:])  # of a claim's new plan

    @precondition(lambda self: list(self.lab.engine.state.maintenance))
    @rule(number=index)
    def call_off(self, number):
        self.say("admin", f"/maintenance end {pick(list(self.lab.engine.state.maintenance), number).key}")

    @rule(reporting=st.booleans())
    def lose_a_node(self, reporting):
        self.lab.reporting("olvi-2", reporting)

    @invariant()
    def the_rules_hold(self):
        after = self.lab.reservations()
        assert self.live() == [r for r in after.values() if r.live]
        placed = [r for r in self.live() if r.slot]
        for instant in {max(r.slot.start, self.lab.now) for r in placed}:
            nothing_is_overbooked([r for r in placed if r.slot.start <= instant < r.slot.end])
        assert all(r.slot.end <= r.request.deadline for r in placed if r.request.deadline)
        given = [index for run in self.lab.engine.state.runs if run.is_under_way for index in run.indices]
        assert len(given) == len(set(given))
        for key, old in self.before.items():
            the_past_stands(old, after[key], self.then)
        self.only_whole_plans_move_others(after)
        self.maintenance_is_respected(placed)
        self.before, self.then, self.touched = after, self.lab.now, set()

    def maintenance_is_respected(self, placed):
        now, windows = self.lab.now, list(self.lab.engine.state.maintenance)

        def out(node, instant):
            return {i for w in windows if w.node == node and w.start <= instant < w.end for i in w.gpus or range(8)}

        def left_over(reservation, others):
            slot, since = reservation.slot, max(reservation.slot.start, now)
            others = [r.slot for r in others if r is not reservation and r.slot.node == slot.node]
            instants = {max(each.start, since) for each in (slot, *others, *windows) if each.start < slot.end}
            loads = {at: sum(s.gpus for s in (slot, *others) if s.start <= at < s.end) for at in instants}
            return min(8 - len(out(slot.node, at)) - load for at, load in loads.items())

        kept = [r for r in placed if not r.room.displaced_by]
        for r in placed:
            # Marked if, and only if, it has no room beside those that keep theirs.
            assert (left_over(r, kept) < 0) == bool(r.room.displaced_by)
            assert out(r.slot.node, now).isdisjoint(r.indices)
            old = self.before.get(r.key)
            if old is None or old.slot is None or old.slot.start != r.slot.start:
                assert left_over(r, placed) >= 0

    def only_whole_plans_move_others(self, after):
        fresh = (r for key, r in after.items() if not (key in self.before and self.before[key].slot))
        moves = {move.key: move for r in fresh if r.slot and r.claim for move in r.claim.moves}
        for key, old in self.before.items():
            new = after[key].slot
            if key in moves:
                assert (new.node, new.gpus, new.start) == (old.slot.node, old.slot.gpus, moves[key].new.start)
                assert (old.status, old.approved_by, new.start > old.slot.start) == ("scheduled", None, True)
            elif old.slot and key not in self.touched:
                assert (new.node, new.gpus, new.start) == (old.slot.node, old.slot.gpus, old.slot.start)


class Mixed(Olvi):
    """Olvi-1 has five A100s and three V100s."""

    hardware = OLVI | {"olvi-1": Hardware(5, "A100", also=(Cards(3, "V100"),))}

    @rule(
        who=people,
        gpus=st.integers(1, 4),
        model=st.sampled_from(["a100", "v100"]),
        when=st.sampled_from(["", "now", "in 4h", "by 11pm"]),
    )
    def reserve_a_model(self, who, gpus, model, when):
        self.say(who, f"/reserve {gpus} {model} 2h {when}")

    @invariant()
    def each_model_is_booked_by_itself(self):
        placed = [r for r in self.live() if r.slot]
        assert all(r.slot.model or r.slot.node == "olvi-2" for r in placed)
        for r in placed:
            assert r.request.wanted.kinds in ((), (r.slot.model or "A100",))
        for model, gpus in ("A100", range(5)), ("V100", range(5, 8)):
            alike = [r for r in placed if r.slot.model == model]
            assert all(set(r.indices) <= set(gpus) for r in alike)
            for at in {max(r.slot.start, self.lab.now) for r in alike}:
                assert sum(r.gpus for r in alike if r.slot.start <= at < r.slot.end) <= len(gpus)

    def maintenance_is_respected(self, placed):
        super().maintenance_is_respected([r for r in placed if r.slot.node == "olvi-2"])


def nothing_is_overbooked(running):
    for node in NODES:
        here = [r for r in running if r.slot.node == node]
        assert sum(r.gpus for r in here) <= 8
        long = [r for r in here if r.slot.length > 10 * MINUTE]
        assert sum(r.gpus for r in long) <= 7 or (len(long) == 1 and long[0].approved_by)
    for person in PEOPLE:
        own = [r for r in running if r.owner == person and not r.request.extra]
        assert sum(r.gpus for r in own) <= max([4, *(r.gpus for r in own if r.approved_by)])


def the_past_stands(old, new, then):
    if not old.live:
        assert new == old
    elif old.status == "active":
        assert (new.slot.node, new.slot.start) == (old.slot.node, old.slot.start)
        assert new.slot.end >= then
        assert new.earlier_sizes[: len(old.earlier_sizes)] == old.earlier_sizes
        assert new.gpus == old.gpus or new.earlier_sizes[len(old.earlier_sizes)].gpus == old.gpus
    elif new.slot and new.slot != old.slot:
        assert new.slot.start >= then


TestOlvi = Olvi.TestCase
TestOlvi.settings = settings(max_examples=40, stateful_step_count=60)
TestMixed = Mixed.TestCase
TestMixed.settings = settings(max_examples=20, stateful_step_count=60)


def random_step(lab, rng, jobs, restarts):
    member, node = lab.members[rng.choice(PEOPLE)], rng.choice(NODES)
    key = f"R{rng.randint(1, len(lab.reservations()) + 1)}"
    start = rng.choice(["", "", "now", f"in {rng.randint(1, 600)}m", "after 6pm", "after 2pm by 9pm"])
    match rng.choice(["reserve"] * 4 + ["maintain", "change", "answer", "run", "stop", "wait", "wait", "restart"]):
        case "reserve":
            length = rng.choice(["5m", "10m", "45m", "2h", "6h"])
            member.says(f"/reserve {rng.randint(1, 4)} gpus {length} {rng.choice(['', node])} {start}")
        case "maintain":
            wanted = f"{node} {rng.choice(WHICH)} {rng.choice(WINDOWS[:-1])}"
            lab.admin.says(f"/maintenance {rng.choice([wanted, f'end M{rng.randint(1, 3)}'])}")
        case "change":
            lab.admin.says("/" + rng.choice(CHANGES).format(key))
        case "answer":
            member.says("/" + rng.choice([*ANSWERS, "watch 5 gpus"]).format(key))
        case "run":
            jobs.append(member.runs(node, rng.sample(range(8), rng.randint(1, 3)), busy=rng.random() < 0.7))
        case "stop" if jobs:
            lab.stop(jobs.pop(rng.randrange(len(jobs))))
        case "wait":
            lab.wait(timedelta(seconds=rng.randint(1, 5400)))
        case "restart" if restarts:
            lab.restart()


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
