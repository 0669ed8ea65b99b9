"""Sends the admins their digest when Monday's quiet hours end."""

from datetime import UTC, date, datetime

from bot.chat.periods import Period
from bot.chat.wording.usage import digest
from bot.core.clock import DAY, FOREVER
from bot.core.digest import sum_up
from bot.core.tally import midnight
from bot.engine.desk import Desk
from bot.engine.engine import Engine

WEEK = 7 * DAY
STALE_AFTER = 2 * DAY  # a digest that downtime has held up for longer is dropped
FIRST_AFTER = 4 * DAY  # of records


class WeeklyDigest:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._policy = engine, engine.policy
        self.due = self._time_on(self._monday()) if engine.policy.weekly_digest else FOREVER

    async def send_if_due(self) -> None:
        now = self._engine.clock()
        if now < self.due:
            return
        monday = self._monday()
        sends_at = self._policy.after_waking(max(now, self._time_on(monday)))
        if sends_at < self._time_on(monday) + STALE_AFTER:
            if now < sends_at:
                self.due = sends_at
                return
            await self._send(monday)
        self.due = self._time_on(monday + WEEK)

    async def _send(self, monday: date) -> None:
        past, zone, period = self._engine.history, self._policy.timezone, Period.of_days(7, monday - DAY)
        began = await past.began()
        if began is None or began >= midnight(monday - FIRST_AFTER + DAY, zone):
            return
        week = await sum_up(past, *period, zone)

        def decide(desk: Desk) -> None:
            if desk.first_time(f"digest {monday}", WEEK):
                for admin in desk.turn.admins:
                    desk.send("digest", admin, digest(desk.voice, period, week))

        if not week.is_empty:
            await self._engine.write(decide)

    def _monday(self) -> date:
        today = self._engine.clock().astimezone(self._policy.timezone).date()
        return today - today.weekday() * DAY

    def _time_on(self, monday: date) -> datetime:
        return datetime.combine(monday, self._policy.quiet_hours.end, self._policy.timezone).astimezone(UTC)
