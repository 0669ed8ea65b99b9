"""Wakes the engine when something falls due. What then happens is decided from the state, never by the timer."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.core.clock import FOREVER, MINUTE
from bot.engine.engine import Engine
from bot.engine.weekly import WeeklyDigest
from bot.engine.writer import UPTIME_EVERY
from storage.errors import Away

log = logging.getLogger(__name__)

_RETRY = timedelta(seconds=5)
_ROLL_UP_EVERY = 10 * MINUTE


@asynccontextmanager
async def alarm(engine: Engine) -> AsyncIterator[None]:
    # APScheduler's default drops a job that is a second late.
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "max_instances": 10})
    set_for = FOREVER

    def set_alarm(not_within: timedelta = timedelta()) -> None:
        nonlocal set_for
        if engine.agenda.next_due < set_for:
            set_for = engine.agenda.next_due
            # A minute at most, so that a jump of the clock cannot delay anything for long.
            wait = min(max(set_for - engine.clock(), not_within), MINUTE)
            scheduler.add_job(ring, "date", run_date=datetime.now(UTC) + wait, id="due", replace_existing=True)

    async def ring() -> None:
        nonlocal set_for
        failed = False
        try:
            await engine.catch_up()
        except Away:
            return  # this engine is about to be closed
        except Exception:
            log.exception("Could not act on what is due; trying again shortly")
            failed = True
        set_for = FOREVER
        set_alarm(_RETRY * failed)

    def on_commit(_: object) -> None:
        set_alarm()

    async def keep_time() -> None:
        """Not a job of APScheduler's, which would wait for a clock that was put back to catch up."""
        while True:
            await asyncio.sleep(UPTIME_EVERY.total_seconds())
            for job in scheduler.get_jobs():
                if job.next_run_time > datetime.now(UTC) + (MINUTE if job.id == "due" else _ROLL_UP_EVERY):
                    job.modify(next_run_time=datetime.now(UTC))
            try:
                await engine.note_uptime()
            except Exception:
                log.exception("Could not record that the bot is running")

    await engine.note_uptime()
    scheduler.add_job(WeeklyDigest(engine).send_if_due, "interval", minutes=1, max_instances=1)
    scheduler.add_job(engine.history.roll_up, "interval", seconds=_ROLL_UP_EVERY.total_seconds(), max_instances=1)
    scheduler.start()
    engine.listeners.append(on_commit)
    set_alarm()
    keeping_time = asyncio.create_task(keep_time())
    try:
        yield
    finally:
        keeping_time.cancel()
        engine.listeners.remove(on_commit)
        scheduler.shutdown(wait=False)
        await engine.note_uptime()
