"""Waiting, passed in so that tests need not."""

import asyncio
import time


class Timer:
    grace = 2.0  # seconds that work under way gets at shutdown

    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
