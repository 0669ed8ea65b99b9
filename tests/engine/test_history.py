from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import date
from random import Random
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import func, select

from bot.cli.simulation import Hardware
from bot.core.clock import DAY, HOUR, MINUTE
from bot.core.downtime import Maintenance
from bot.core.history import Stint, total
from storage.database import table_of
from storage.errors import StorageError
from storage.history import StintRow, rolled_until
from tests.support.lab import moment
from tests.support.years import fill

CELL = 15 * MINUTE
LONG_AGO, FIRST, LAST = moment("2020-01-01T00:00Z"), date(2020, 1, 1), date(2030, 1, 1)


def stints(lab):
    return lab.do(lab.engine.history.stints(LONG_AGO, lab.now))


def hours(lab):
    return list(lab.do(lab.engine.history.hours(LONG_AGO, lab.now + DAY)))


def days(lab, holder=None):
    return lab.do(lab.engine.history.days(FIRST, LAST, holder))


def totals(lab, holder):
    return tuple(map(sum, zip(*(day[2:] for day in days(lab, holder)), strict=True)))


def check_sums(lab, holder=None):
    sums, uses = lab.do(lab.engine.history.sums(FIRST, LAST, holder)), days(lab, holder)
    assert sums.whole == pytest.approx(total(uses))
    for column, found in enumerate([sums.by_day, sums.by_holder]):
        assert found == {use[column]: pytest.approx(total(u for u in uses if u[column] == use[column])) for use in uses}
    assert sorted(used := [own.used for own in sums.by_holder.values()], reverse=True) == used


def roll_up(lab):
    before = stints(lab), hours(lab), days(lab)
    lab.do(lab.engine.history.roll_up())
    assert (stints(lab), hours(lab), days(lab)) == before


def stored_stints(lab):
    return lab.do(lab.engine.store.read(lambda c: c.scalar(select(func.count()).select_from(table_of(StintRow)))))


def link(lab, account, member):
    lab.call(account, "link", member.says("/link").view.blocks[0].text.split()[-1])
    member.unread.clear()


class Oracle:
    """Looks at the simulated nodes every quarter of an hour and whenever something falls due, and counts seconds."""

    def __init__(self, lab):
        self.lab, self.zone = lab, lab.engine.policy.timezone
        self.by_hour, self.by_day = defaultdict(Counter), defaultdict(Counter)

    def wait(self, cells):
        for _ in range(cells):
            lab, end = self.lab, self.lab.now + CELL
            while step := min(end, lab.engine.agenda.next_due) - lab.now:
                for node in lab.sandbox.cluster.nodes.keys() - lab.sandbox.cluster.silent:
                    self._count(node, lab.now.astimezone(self.zone), step.seconds)
                lab.wait(step)

    def _count(self, node, local, seconds):
        jobs = [job for job in self.lab.sandbox.cluster.jobs.values() if job.node == node]
        holders = {"alice": "alice", "asmith": "alice", "bob": "bob", "visitor": "unix:visitor", None: None}
        places = {(holders[job.user], gpu) for job in jobs for gpu in job.use}
        hour = self.by_hour[self.lab.now - local.minute * MINUTE]
        hour.update(held=seconds * len({gpu for _, gpu in places}), known=seconds * 4)
        for holder in set(holders.values()):
            used = seconds * sum(who == holder for who, _ in places)
            reserved = seconds * sum(r.gpus for r in self.lab.engine.state.active_on(node) if r.owner == holder)
            if used or reserved:
                self.by_day[local.date(), holder].update(reserved=reserved, used=used, both=min(used, reserved))

    def check(self):
        assert hours(self.lab) == [(begins, n["held"] / 3600, n["known"] / 3600) for begins, n in self.by_hour.items()]
        expected = {(*key, n["reserved"] / 3600, n["used"] / 3600, n["both"] / 3600) for key, n in self.by_day.items()}
        assert set(days(self.lab)) == expected
        assert set(days(self.lab, "alice")) == {day for day in expected if day[1] == "alice"}
        for holder in (None, "alice"):
            check_sums(self.lab, holder)
        in_stints = sum((stint.end - stint.start) / HOUR for stint in stints(self.lab))
        assert in_stints == pytest.approx(sum(day[3] for day in expected))


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("America/Chicago", "2027-03-12T15:00Z"),
        ("America/Chicago", "2027-11-05T15:00Z"),
        ("Asia/Kolkata", "2027-01-11T15:00Z"),
        ("America/Santiago", "2027-09-03T15:00Z"),  # whose clocks skip midnight
        ("Australia/Adelaide", "2027-04-02T03:00Z"),
    ],
)
def test_the_answers_are_those_of_counting_by_hand(make_lab, zone, start):
    random, nodes = Random(start), {"olvi-1": Hardware(4), "olvi-2": Hardware(4)}
    lab = make_lab(start, nodes, ("alice", "bob"), timezone=zone)
    link(lab, "asmith", lab.alice)
    oracle, jobs = Oracle(lab), []
    for _ in range(100):
        node, member = random.choice(list(nodes)), random.choice([lab.alice, lab.bob])
        match random.choices(["run", "stop", "book", "change", "silence", "restart", "roll"], [6, 6, 4, 3, 2, 1, 1])[0]:
            case "run":
                account = random.choice(["alice", "asmith", "bob", "visitor", None])
                jobs.append(lab.run(account, node, random.sample(range(4), random.randint(1, 2))))
            case "stop" if jobs:
                lab.stop(jobs.pop(random.randrange(len(jobs))))
            case "book":
                when = random.choice(["now", "now", "in 2 hours"])
                member.says(f"/reserve {random.randint(1, 2)} gpus {random.randint(1, 12)}h {node} {when}")
            case "change":
                member.says(random.choice(["/resize 1", "/resize 2", "/resize 3", "/release", "/cancel", "/extend 1h"]))
            case "silence":
                lab.reporting(node, node in lab.sandbox.cluster.silent or random.random() < 0.6)
                oracle.wait(1)
            case "restart":
                lab.restart(random.choice(["0m", "15m", "5h"]))
            case "roll":
                roll_up(lab)
        oracle.wait(random.choice([0, 0, 1, 2, 5, 12]))
    assert lab.now > moment(start) + 2 * DAY  # and so past the clock change
    oracle.check()
    roll_up(lab)
    lab.restart()
    oracle.check()
    lab.ignore_unread()


def test_a_loop_of_short_jobs_is_one_stint(lab):
    for _ in range(3):
        job = lab.alice.runs("olvi-1", [2])
        lab.wait("570s")
        lab.stop(job)
        lab.wait("30s")
    expected = [Stint("olvi-1", 2, "alice", moment("09:00"), moment("09:29:30"))]
    assert (stints(lab), stored_stints(lab)) == (expected, 0)
    lab.wait("1h")
    assert (stints(lab), stored_stints(lab)) == (expected, 1)


def test_a_job_of_many_weeks_is_counted_once_and_old_stints_are_deleted(lab):
    long, short = lab.alice.runs("olvi-1", [0]), lab.bob.runs("olvi-2", [0, 1])
    lab.wait("3h")
    lab.stop(short)
    for kept in (2, 2, 0):
        lab.wait("14d")
        roll_up(lab)
        assert stored_stints(lab) == kept
    lab.stop(long)
    lab.wait("2d")
    roll_up(lab)
    assert (totals(lab, "alice"), totals(lab, "bob")) == ((0, 42 * 24 + 3, 0), (0, 6, 0))


def test_after_a_crash_a_job_ends_when_the_bot_was_last_up(lab):
    lab.alice.runs("olvi-1", [0])
    lab.at("10:00")
    lab.do(lab.engine.note_uptime())
    lab.at("10:00:40")
    lab.do(lab.engine.close())
    lab.sandbox._jumped += 5 * HOUR
    for _ in range(2):  # the second time, after a command such as `gpudibs node add` has opened the database
        lab.sandbox.engine = lab.sandbox._open_engine()
        assert (totals(lab, "alice"), hours(lab)) == ((0, 1, 0), [(moment("09:00"), 1, 16)])
        lab.do(lab.engine.add_node("puma", replace_token=True))
        lab.do(lab.engine.close())
    lab.sandbox.engine = lab.sandbox._open_engine()


def test_only_what_overlaps_the_time_is_given(lab):
    lab.alice.runs("olvi-1", [0])
    lab.wait("3d")
    roll_up(lab)
    past, since, until = lab.engine.history, moment("23:30"), moment("tue 01:00")
    assert [hour.begins for hour in lab.do(past.hours(since, until))] == [moment("23:00"), moment("tue 00:00")]
    assert [hour.begins for hour in lab.do(past.hours(until, until + MINUTE))] == [until]
    assert lab.do(past.stints(since, until)) == [Stint("olvi-1", 0, "alice", since, until)]
    assert lab.do(past.days(day := date(2027, 1, 12), day)) == [(day, "alice", 0, 24, 0)]


def test_a_change_of_the_labs_zone_loses_nothing(lab):
    lab.alice.runs("olvi-1", [0])
    for zone in ("Asia/Kolkata", "Pacific/Honolulu", "UTC"):
        lab.wait("3d")
        roll_up(lab)
        lab.sandbox._policy = replace(lab.sandbox._policy, timezone=ZoneInfo(zone))
        lab.restart()
    assert totals(lab, "alice")[1] == sum(hour.held for hour in hours(lab)) == 9 * 24


def test_a_faulty_gpu_is_not_known(lab):
    lab.at("10:00")
    report = lab.sandbox.cluster.report("olvi-1", lab.now)
    lab.report("olvi-1", replace(report, gpus=(replace(report.gpus[0], problem="lost"), *report.gpus[1:])))
    lab.at("11:00")
    assert [hour.known for hour in hours(lab)] == [16, 15]
    lab.ignore_unread()


@pytest.mark.parametrize(("after", "covered"), [("1d", 4), ("40d", 0)])
def test_an_account_that_is_linked_later_brings_its_use(make_lab, after, covered):
    lab = make_lab()
    lab.alice.says("/reserve 2 gpus 2h olvi-1 now")
    job = lab.run("asmith", "olvi-1", [0, 1])
    lab.alice.says("/snooze R1")
    lab.wait("3h")
    lab.stop(job)
    lab.wait(after)
    roll_up(lab)
    lab.ignore_unread()
    assert (totals(lab, "alice"), totals(lab, "unix:asmith")) == ((4, 0, 0), (0, 6, 0))
    link(lab, "asmith", lab.alice)
    own = days(lab, "alice")
    check_sums(lab)
    roll_up(lab)
    assert days(lab, "alice") == own
    assert (totals(lab, "alice"), totals(lab, "unix:asmith")) == ((4, 6, covered), ())
    lab.wait("40d")
    roll_up(lab)
    assert [day[1:] for day in days(lab)] == [("alice", 4, 6, covered)]


def test_use_stays_with_whoever_had_the_account(lab):
    link(lab, "shared", lab.alice)
    lab.run("shared", "olvi-1", [0])
    lab.wait("2h")
    lab.alice.says("/unlink shared")
    link(lab, "shared", lab.bob)
    lab.wait("1h")
    assert (totals(lab, "alice"), totals(lab, "bob")) == ((0, 2, 0), (0, 1, 0))


def test_a_roll_up_that_fails_at_any_step_loses_nothing(make_lab, monkeypatch):
    lab = make_lab()
    lab.alice.runs("olvi-1", [0])
    lab.wait("3d")
    before, commit = (hours(lab), days(lab)), lab.engine.store._database.commit
    for _ in range(4):
        steps = iter([[], [(StintRow, [{"node": None}], [])]])  # the second commit fails at its end
        monkeypatch.setattr(lab.engine.store._database, "commit", lambda b, steps=steps: commit(b + next(steps)))
        with suppress(StorageError):
            lab.do(lab.engine.history.roll_up())
        assert (hours(lab), days(lab)) == before
    assert lab.do(lab.engine.store.read(rolled_until)) == moment("thu 00:00").timestamp()


def test_a_heartbeat_touches_no_table(lab, monkeypatch):
    lab.alice.runs("olvi-1", [0])
    commits = []
    for count in range(4):
        if count == 1:
            monkeypatch.setattr(lab.engine.store._database, "commit", commits.append)
        lab.do(lab.engine.report("olvi-1", lab.sandbox.cluster.report("olvi-1", lab.now)))
        lab.wait("15s")
    assert commits == []


def test_reservations_and_maintenance_are_found_by_their_time(lab):
    for member, text in ((lab.alice, "tue 9am"), (lab.bob, "3pm"), (lab.carol, "4pm"), (lab.dave, "fri 9am")):
        member.says(f"/reserve 1 gpu 2h {text}")
    lab.carol.says("/cancel")
    past, since, until = lab.engine.history, moment("16:00"), moment("wed 00:00")
    assert [r.key for r in lab.do(past.reservations(since, until))] == ["R2", "R1"]
    assert [r.key for r in lab.do(past.reservations(since, until, "alice"))] == ["R1"]
    work = Maintenance(1, "olvi-2", (), moment("tue 12:00"), moment("tue 13:00"), "admin", over=True)
    for record in (work, replace(work, number=2, end=work.start)):
        lab.do(lab.engine.write(lambda desk, record=record: desk.turn.state.maintenance.put(record)))
    assert (lab.do(past.maintenance(since, until)), lab.do(past.maintenance(LONG_AGO, since))) == ([work], [])


def test_a_generated_past_is_the_same_rolled_up_or_not(make_lab):
    answers = []
    for rolled_up in (True, False):
        lab = make_lab()
        lab.do(lab.engine.close())
        fill(lab.sandbox._location, 50, lab.now, rolled_up=rolled_up)
        lab.sandbox.engine = lab.sandbox._open_engine()
        answers.append((hours(lab), days(lab), stints(lab)))
    assert answers[0] == answers[1]
    assert 0.3 < sum(hour.held for hour in hours(lab)) / sum(hour.known for hour in hours(lab)) < 0.9
    assert all(hour.held <= hour.known for hour in hours(lab))
