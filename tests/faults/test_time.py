"""Time in which nobody could answer counts against nobody, whatever the cause. Clocks jump, and agents flap."""

import asyncio
import os
import signal
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from json import dumps

import pytest

from bot.core.life import lapses_at
from bot.core.reservation import Status
from bot.engine.calls import answer_call
from gpudibs_agent.calls import Call
from tests.faults.process import FULL
from tests.support.lab import moment
from tests.support.server import Server

DAY = timedelta(days=1)


async def set_every_clock_going(living):
    """Ten minutes into a breach, a no-show, an objection, a claim, a request and a watch."""
    teams, alice, bob, carol = living.teams, living.alice, living.bob, living.carol
    await living.run("alice", "olvi-1", range(5))
    for person, text in (
        (bob, "reserve 1 gpu 3d olvi-2 now"),
        (alice, "reserve 4 gpus 6h olvi-2 fri 9am"),
        (carol, "reserve 4 gpus 6h olvi-2 after fri 6am by fri 2pm"),
        (carol, "object R1 demo"),
        (bob, "reserve 6 gpus 2h"),
        (carol, "watch 4 gpus olvi-1"),
    ):
        await living.send(teams.dm(person, text))
    await living.live(10)
    await living.settle()
    assert [r.status for r in living.reservations] == ["active", "scheduled", "pending", "pending"]


async def stopped(living):
    await living.stop()
    living.now += DAY
    await living.start()


async def frozen(living):
    await living.skip(days=1)


async def unable_to_save(living):
    living.fill_the_disk()
    await living.live(2)
    await living.skip(days=1, minutes=-2)
    (answer,) = await living.send(living.teams.dm(living.ada, "deny R4"))
    assert "couldn't save" in answer.text
    living.fill_the_disk(False)


async def without_teams(living):
    living.teams.fail(503, times=None)
    await living.live(24 * 60 if FULL else 45)
    living.teams.heal()


async def set_forward_by_minutes(living):
    await living.skip(minutes=40)


async def set_back_by_minutes(living):
    await living.skip(minutes=-8)


async def set_forward_and_back(living):
    await living.skip(days=1)
    await living.skip(days=-1)


@pytest.mark.parametrize(
    "mishap",
    [stopped, frozen, unable_to_save, without_teams, set_forward_by_minutes, set_back_by_minutes, set_forward_and_back],
)
async def test_every_wait_goes_on_from_where_it_stood(living, teams, mishap):
    await set_every_clock_going(living)
    await mishap(living)
    before, resumed_at = len(teams.posted), living.now
    await living.live(17)
    assert teams.posted[before:] == []
    assert [r.status for r in living.reservations] == ["active", "scheduled", "pending", "pending"]
    (watch,) = living.engine.state.watches
    for ends_at, lasts in ((watch.expires_at, DAY), (lapses_at(living.reservations[3]), 2 * DAY)):
        assert abs(ends_at - resumed_at - (lasts - timedelta(minutes=10))) <= timedelta(minutes=3)

    await living.live(9)
    await living.settle()
    assert [r.status for r in living.reservations] == ["active", "scheduled", "scheduled", "pending"]
    assert [len(living.titles(person, before)) for person in (living.alice, living.bob, living.carol, living.ada)] == [
        2,  # the reminder, and that R2 has moved
        1,  # that R1 is unused
        1,  # that R3 is granted
        1,  # the dispute over R1
    ]


def test_a_snooze_and_a_head_start_keep_their_length(lab):
    lab.alice.runs("olvi-1", range(5))
    job = lab.bob.runs("olvi-2", range(4))
    lab.carol.says("/watch 4 gpus olvi-2"), lab.dave.says("/watch 4 gpus olvi-2")
    lab.at("09:10")
    lab.alice.reads("over_limit"), lab.alice.says("/snooze"), lab.stop(job)
    lab.at("09:15")
    told = lab.carol.reads("available")
    lab.restart(down_for="1d")
    lab.at("tue 13:30")
    assert lab.dave.reads("available").at == told.at + DAY + timedelta(minutes=10)
    lab.alice.reads("reminder", at="tue 13:10")


async def test_a_waiting_job_outlasts_a_freeze(living):
    call = Call("alice", "run", "2d", run="a" * 32, gpus=4)
    assert (await answer_call(living.engine, "olvi-1", call)).kind == "waiting"
    await living.skip(hours=1)
    await living.live(2)
    assert (await answer_call(living.engine, "olvi-1", call)).kind == "waiting"
    assert living.titles(living.ada) == []


async def test_a_clock_put_back_by_days_leaves_the_calendar_and_still_sees_a_silent_node(living, teams):
    await living.send(teams.dm(living.bob, "reserve 1 gpu 5h olvi-1 now"))
    await living.run("alice", "olvi-1", range(1, 6))
    await living.live(1)
    await living.skip(days=-3)
    living.cluster.silent.add("olvi-2")
    await living.live(8)
    await living.settle()
    (reservation,) = living.reservations
    assert (reservation.status, reservation.slot.start) == (Status.SCHEDULED, moment("09:00"))
    assert living.titles(living.alice) == ["You're using 5 GPUs, and your limit is 4"]
    assert [title.split()[0] for title in living.titles(living.ada)] == ["olvi-2"]


async def test_a_release_after_the_clock_went_back_leaves_no_negative_length(living, teams):
    await living.send(teams.dm(living.bob, "reserve 1 gpu 5h olvi-1 now"))
    await living.skip(minutes=-5)
    await living.send(teams.dm(living.bob, "release"))
    (reservation,) = living.engine.store.every_reservation()
    assert (reservation.live, reservation.slot.length >= timedelta()) == (False, True)


async def test_the_alarm_still_rings_after_the_systems_clock_is_put_back(tmp_path, teams, monkeypatch):
    class DayBehind(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - DAY

    monkeypatch.setattr("bot.engine.alarm.UPTIME_EVERY", timedelta(seconds=0.05))
    server = Server(tmp_path, teams, 'stale_after = "1d"\nlimit_grace = "0.5s"')
    await server.start()
    try:
        await server.run("alice", "olvi-1", range(5))
        for module in ("bot.engine.alarm", "apscheduler.schedulers.base"):
            monkeypatch.setattr(f"{module}.datetime", DayBehind)
        server.now += timedelta(seconds=1)
        assert "using 5 GPUs" in (await teams.next()).text
    finally:
        await server.stop()


async def test_an_agent_that_flaps_makes_no_more_messages_than_a_steady_one(living, teams):
    await living.run("alice", "olvi-1", range(5))
    await living.live(3)
    for _ in range(5):
        living.cluster.silent.add("olvi-1")
        await living.live(3)
        living.cluster.silent.clear()
        await living.live(1)
    assert [message.conversation for message in teams.posted] == [living.alice.dm_id]


async def test_an_old_report_that_comes_after_a_newer_one_is_left_out(server):
    idle = server.cluster.report("olvi-1", server.now)
    server.cluster.start("job", "alice", "olvi-1", range(5), server.now)
    busy = server.cluster.report("olvi-1", server.now)

    async def held_after(report, *apart_from, **numbering):
        fields = {name: value for name, value in asdict(replace(report, **numbering)).items() if name not in apart_from}
        assert (await server.report("olvi-1", dumps(fields)))[0] == 204
        return sum(holding.left_at is None for holding in server.engine.state.nodes["olvi-1"].holdings)

    assert await held_after(idle, series="a", number=8) == 0
    assert await held_after(busy, series="a", number=7) == 0
    assert await held_after(busy, series="b", number=1) == 5  # the agent was restarted
    assert await held_after(idle, "series", "number") == 0  # and replaced by an older one


async def test_reports_that_queued_up_during_a_freeze_accuse_nobody(living, teams):
    living.cluster.start("job", "alice", "olvi-1", range(5), living.now)
    old = dumps(asdict(living.cluster.report("olvi-1", living.now + timedelta(minutes=3))))
    living.cluster.stop("job")
    living.now += timedelta(hours=1)
    await living.report("olvi-1", old)
    await living.live(3)
    assert (teams.posted, list(living.engine.state.episodes)) == ([], [])


if FULL:  # it takes the real minutes

    async def test_a_process_that_is_really_frozen_takes_no_silence_for_an_answer(bot, teams):
        bot.settings_file.write_text(bot.settings_file.read_text().replace('within = "2h"', 'within = "1m"'))
        await bot.begin()
        await bot.answer_to(bot.alice, "reserve 4 gpus 6h olvi-1 in 2 days")
        await bot.answer_to(bot.bob, "object R1 demo")
        await bot.drain()
        os.kill(bot.process.pid, signal.SIGSTOP)
        await asyncio.sleep(100)
        os.kill(bot.process.pid, signal.SIGCONT)
        for wait, stage in ((30, "asked"), (45, "disputed")):
            await asyncio.sleep(wait)
            assert bot.stored().reservations[0].objections[0].stage == stage
        await bot.kill()
