"""Waiting, passed in so that tests need not."""

import asyncio
import time


class Timer:
    grace = 2.0  # seconds that work under way gets at shutdown

    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def rest(self, seconds: float) -> None:
        """Between two rounds of a chore, for which no message is waiting."""
        await asyncio.sleep(seconds)
