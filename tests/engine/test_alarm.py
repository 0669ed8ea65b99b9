import asyncio
from datetime import UTC, datetime

from apscheduler.events import EVENT_JOB_ERROR, EVENT_JOB_EXECUTED
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.core.clock import DAY, MINUTE
from bot.engine.alarm import alarm
from storage.history import rolled_until
from tests.support.lab import moment


def test_the_scheduler_sends_the_digest_and_rolls_up(make_lab, monkeypatch):
    schedulers = []

    class Watched(AsyncIOScheduler):
        def start(self):
            schedulers.append(self)
            super().start()

    async def run_each_regular_job_now():
        async with alarm(lab.engine), asyncio.timeout(30):
            (scheduler,), finished = schedulers, asyncio.Queue()
            scheduler.add_listener(finished.put_nowait, EVENT_JOB_EXECUTED | EVENT_JOB_ERROR)
            lab.sandbox._jumped += DAY  # behind the back of the sandbox, which would send the digest itself
            for job in (job for job in scheduler.get_jobs() if job.id != "due"):
                assert job.trigger.interval <= 10 * MINUTE
                job.modify(next_run_time=datetime.now(UTC))
                while (event := await finished.get()).job_id != job.id:
                    pass
                assert event.exception is None
        await lab.sandbox.deliver()

    monkeypatch.setattr("bot.engine.alarm.AsyncIOScheduler", Watched)
    lab = make_lab(weekly_digest=True)
    lab.alice.runs("olvi-1", [0])
    lab.at("sun 09:00")
    lab.do(run_each_regular_job_now())
    assert "alice" in lab.admin.reads("digest").text
    assert lab.do(lab.engine.store.read(rolled_until)) == moment("2027-01-18T00:00-06:00").timestamp()
