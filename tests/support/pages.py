"""Talking to the dashboard, and the README's pictures of it: `python -m tests.support.pages` redraws those."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.chat.call import Ask
from bot.cli.backstory import play_backstory
from bot.cli.sandbox import OLVI_ZONE, Sandbox
from bot.cli.simulation import OLVI, Cluster
from bot.core.policy import Policy
from bot.web.dashboard.routes import dashboard_routes
from bot.web.server import listen
from tests.support import browser, tools
from tests.support.lab import moment


class Site:
    """The dashboard of a simulated lab, on loopback."""

    def __init__(self, sandbox):
        self.sandbox, self.engine = sandbox, sandbox.engine

    async def says(self, person, text, **how):
        return await self.sandbox.ask(Ask(person, text, **how))

    async def link(self, person, page="now", **how):
        return (await self.says(person, "/dashboard", **how)).data["url"].removesuffix("now") + page

    async def at(self, when):
        await self.sandbox.jump_to(moment(when))

    async def run(self, person, node, gpus, **how):
        await self.sandbox.start_job(job := f"{person} {node} {gpus}", person, node, list(gpus), **how)
        return job


@asynccontextmanager
async def site(folder, start="09:00", hardware=OLVI, *, with_a_past=False):
    policy = Policy(OLVI_ZONE, weekly_digest=False, commands_per_minute=1000)
    if with_a_past:
        await play_backstory(folder, policy, moment(start))
    sandbox = Sandbox(folder, policy, Cluster(hardware), lambda: moment(start), lambda message: None)
    try:
        if with_a_past:
            await sandbox.join([])
            for node in hardware:
                await sandbox.set_reporting(node, True)
        else:
            await sandbox.begin(["alice", "bob", "carol"])
        async with listen(dashboard_routes(sandbox.engine), "127.0.0.1", 0) as port:
            sandbox.engine.policy = replace(sandbox.engine.policy, url=f"http://127.0.0.1:{port}")
            yield Site(sandbox)
    finally:
        await sandbox.engine.close()


@asynccontextmanager
async def busy_thursday(folder):
    async with site(folder, "thu 08:00", with_a_past=True) as lab:
        await lab.says("bob", "/reserve 4 gpus 14h olvi-1 now for ablations")
        await lab.run("bob", "olvi-1", range(4), mib=36200)
        await lab.at("thu 10:40")
        await lab.run("erin", "olvi-1", [4, 5], mib=21800)
        await lab.run("carol", "olvi-2", [0], mib=14500, busy=False)
        await lab.at("thu 13:30")
        await lab.says("alice", "/reserve 3 gpus 9h olvi-2 now for fine-tuning")
        await lab.run("alice", "olvi-2", [1, 2], mib=30100)
        await lab.says("frank", "/reserve 4 gpus 20h olvi-2 after fri 8am by sat 5pm for ICML")
        await lab.says("grace", "/reserve 3 gpus 30h olvi-1 fri 9am for a sweep")
        await lab.says("admin", "/maintenance olvi-1 sun 8am-4pm for a driver upgrade")
        await lab.at("thu 14:20")
        yield lab


async def _redraw():
    with TemporaryDirectory() as folder:
        async with busy_thursday(Path(folder)) as lab, browser.chromium() as chromium:
            for page, scheme, file in (("now", "light", "dashboard.png"), ("week", "dark", "dashboard-week.png")):
                tab = await chromium.new_page(viewport=browser.DESKTOP | {"height": 600}, color_scheme=scheme)
                await tab.goto(await lab.link("admin", page))
                await tab.screenshot(path=tools.ROOT / "docs" / file, full_page=True)


if __name__ == "__main__":
    asyncio.run(_redraw())
