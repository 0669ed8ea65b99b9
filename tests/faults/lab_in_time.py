"""The server on a passed-in clock, living through each minute as `gpudibs serve` does."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from tests.support.server import Server, VirtualTimer


class _Timer(VirtualTimer):
    async def rest(self, seconds):
        await self.sleep(seconds)


class LivingServer(Server):
    def __init__(self, folder, teams):
        super().__init__(folder, teams, rules='weekly_digest = false\nanswer_within = "30m"')
        self.timer = _Timer()

    async def start(self):
        await super().start()
        self.engine.keeps_real_time = True

    async def live(self, minutes):
        """Agents report twice a minute, and the bot notes once that it is up."""
        for _ in range(minutes):
            for _ in range(2):
                self.now += timedelta(seconds=30)
                for node in self.cluster.nodes.keys() - self.cluster.silent:
                    await self.report(node)
            await self.engine.note_uptime()
            self.timer.advance(60)
            await self.quiet()

    async def quiet(self):
        """Waits until the bot has stopped calling Teams and writing."""
        seen = None
        while seen != (seen := (len(self.teams.calls), self.teams.hanging, sorted(self.timer.wake_times))):
            await asyncio.sleep(0.004)
            await self.engine.write(lambda desk: None, catch_up=False)

    async def skip(self, **length):
        """It was frozen, or its clock was set. What wakes it is a report."""
        self.now += (step := timedelta(**length))
        if step < timedelta():  # which makes no job younger
            self.cluster.jobs = {name: replace(j, started=j.started + step) for name, j in self.cluster.jobs.items()}
        await self.report("olvi-1")

    def titles(self, person, since=0):
        return [m.text.partition("\n")[0] for m in self.teams.posted[since:] if m.conversation == person.dm_id]
