"""`gpudibs demo`: the real server and engine on a temporary database, with a simulated Olvi."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.patch_stdout import patch_stdout

from bot.chat.commands import COMMANDS
from bot.chat.links import dashboard_link
from bot.chat.text import tidy
from bot.chat.views import Line, WebLink
from bot.cli.backstory import play_backstory
from bot.cli.sandbox import ADMIN, Sandbox
from bot.cli.screen import Screen
from bot.cli.serve import stop_signal
from bot.cli.settings import machine_zone
from bot.cli.simulation import OLVI, Cluster
from bot.cli.stage import DIRECTIONS, Stage
from bot.core.clock import HOUR, MINUTE, round_up
from bot.core.policy import Policy
from bot.engine.alarm import alarm
from bot.engine.mail import Message
from bot.teams.endpoint import MESSAGES_PATH
from bot.teams.service import connect_to_playground
from bot.web.dashboard.routes import dashboard_routes
from bot.web.reports import report_route
from bot.web.server import listen

_AGENT = (sys.executable, "-m", "gpudibs_agent")
_REAL_NODE = "local"
_SCENE_LASTS = 90 * MINUTE
_SCENE = [":as bob", ":run olvi-1 0-3", ":skip 50m", ":as erin", ":run olvi-1 4-6", ":skip 15m"]
_SCENE += [":as carol", ":run olvi-2 0-1", ":skip 25m"]
_TOUR = {
    "What can I use?": [":as alice", "/free olvi-2"],
    "A long job is announced hours ahead": ["/reserve 4 gpus 6h for ablations"],
    "Anyone can object, and the owner chooses": [
        *(":as erin", "/object R1 I have a demo then"),
        *(":as alice", "/move R1 {later:%H:%M}"),
        *(":as erin", "/withdraw R1"),
    ],
    "A deadline asks others to start later": [
        *(":as frank", "/reserve 4 gpus 5h olvi-2 after {start:%H:%M} by {deadline:%H:%M} for ICML"),
        *(":as alice", "/accept R2"),
    ],
    "More than 4 GPUs: one private message": [":as dave", ":run olvi-2 2-6", ":skip 2m", ":stop j4"],
    "The last spare GPU: one private message": [":as carol", ":run olvi-1 7", ":skip 10m", ":as alice"],
}


async def run_demo(port: int | None, *, console: bool) -> None:
    zone, now = machine_zone(), datetime.now(UTC)
    # The tour plays in the morning, so that it reads the same at any hour, except beside the Playground's real clock.
    morning = now.astimezone(zone).replace(hour=8, minute=57, second=0, microsecond=0)
    behind = now - (morning if port is None else now) + _SCENE_LASTS

    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="gpudibs-")))
        # The screen watches the outbox, and the Playground, if there is one, delivers it.
        show = (lambda message: None) if port is None else None
        policy = Policy(zone, commands_per_minute=600)  # a piped script types quickly
        await play_backstory(folder, policy, now - behind)
        sandbox = Sandbox(folder, policy, Cluster(OLVI), lambda: datetime.now(UTC) - behind, show)
        stack.push_async_callback(sandbox.engine.close)
        screen = Screen(lambda: sandbox.now().astimezone(zone), sandbox.name_of)
        sandbox.engine.listeners.append(partial(_show, screen))
        await sandbox.join([])
        for node in OLVI:
            await sandbox.set_reporting(node, True)

        # Reports count as steady, or skipping time would make the real node look silent.
        routes = [report_route(sandbox.engine, steady=True), *dashboard_routes(sandbox.engine)]
        if port is not None:
            playground = await stack.enter_async_context(connect_to_playground(sandbox.engine, sandbox.join))
            routes.append(web.post(MESSAGES_PATH, playground))
        url = f"http://127.0.0.1:{await stack.enter_async_context(listen(routes, '127.0.0.1', port or 0))}"
        sandbox.engine.policy = replace(sandbox.engine.policy, url=url)

        stage = Stage(sandbox, screen)
        screen.heading("gpudibs on Olvi: two simulated servers of 8 GPUs")
        for line in _SCENE:
            await stage.play(line)
        if console:
            await _tour(stage)
        await stack.enter_async_context(alarm(sandbox.engine))
        await stack.enter_async_context(_real_agent(sandbox, screen, url, folder / "agent.sock"))
        stack.callback(asyncio.create_task(_keep_reporting(sandbox)).cancel)
        stop = None if console else stop_signal()
        link, _ = await sandbox.engine.write(lambda desk: dashboard_link(desk.turn, ADMIN))
        screen.narrate("The dashboard, as the admin sees it:")
        print(link, flush=True)
        if port is not None:
            screen.narrate(f"Agents Playground endpoint: {url}{MESSAGES_PATH}")
        await (stop.wait() if stop else _converse(stage))


def _show(screen: Screen, messages: list[Message]) -> None:
    """A link goes below its card, whose frame would cut it into pieces that cannot be copied or clicked."""
    for message in messages:
        links = [block.url for block in message.view.blocks if isinstance(block, WebLink)]
        blocks = (
            Line("The address is below this card.", "code") if getattr(block, "text", "") in links else block
            for block in message.view.blocks
            if not isinstance(block, WebLink)
        )
        screen.show([replace(message, view=replace(message.view, blocks=tuple(blocks)))])
        for link in links if message.is_waiting else ():
            print(link, flush=True)


async def _keep_reporting(sandbox: Sandbox) -> None:
    """So that the dashboard's gauges move."""
    while True:
        for node in OLVI:
            await sandbox.engine.report(node, sandbox.cluster.report(node, sandbox.now()), steady=True)
        await asyncio.sleep(3)


async def _tour(stage: Stage) -> None:
    policy = stage.sandbox.engine.policy
    start = round_up(policy.notice_from(stage.sandbox.now()), 5 * MINUTE).astimezone(policy.timezone)
    for heading, lines in _TOUR.items():
        await asyncio.sleep(1.5 if stage.screen.is_terminal else 0)
        stage.screen.heading(heading)
        for line in lines:
            await _play_aloud(stage, line.format(start=start, later=start + 3 * HOUR, deadline=start + 5 * HOUR))
    stage.screen.heading("Your turn")
    stage.screen.table(DIRECTIONS)


async def _play_aloud(stage: Stage, line: str) -> None:
    if not line.startswith(":"):
        stage.screen.said(stage.speaker, line)
    await stage.play(line)


async def _converse(stage: Stage) -> None:
    async for typed, echoed in _typed_lines(stage) if sys.stdin.isatty() else _piped_lines():
        line = tidy(typed)
        if line.lower() in (":quit", ":q", "quit", "exit"):
            return
        if line:
            await (stage.play(line) if echoed else _play_aloud(stage, line))


async def _typed_lines(stage: Stage) -> AsyncIterator[tuple[str, bool]]:
    words = [*(f"/{name}" for name in COMMANDS), *(text.split()[0] for text, _ in DIRECTIONS[1:]), *OLVI]
    session: PromptSession[str] = PromptSession(completer=WordCompleter(words, WORD=True), complete_while_typing=False)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            with patch_stdout(raw=True):
                line = await session.prompt_async(f"{stage.sandbox.name_of(stage.speaker)}> ")
            yield line, True


async def _piped_lines() -> AsyncIterator[tuple[str, bool]]:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        yield line.decode(errors="replace"), False


@asynccontextmanager
async def _real_agent(sandbox: Sandbox, screen: Screen, url: str, socket: Path) -> AsyncIterator[None]:
    """If this machine has NVIDIA GPUs, they join as one more node."""
    probe = await asyncio.create_subprocess_exec(*_AGENT, "--once", stdout=asyncio.subprocess.PIPE)
    if not json.loads((await probe.communicate())[0])["gpus"]:
        yield
        return
    reported = asyncio.Event()
    token = await sandbox.engine.add_node(_REAL_NODE)
    sandbox.engine.listeners.append(lambda _: reported.set() if sandbox.engine.state.nodes[_REAL_NODE].known else None)
    env = os.environ | {"GPUDIBS_TOKEN": token, "GPUDIBS_SOCKET": str(socket)}
    agent = await asyncio.create_subprocess_exec(*_AGENT, "--url", url, env=env, stderr=asyncio.subprocess.DEVNULL)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(reported.wait(), 10)
        screen.narrate(f"This machine's GPUs have joined as a third node. Try /free {_REAL_NODE}")
        yield
    finally:
        with suppress(ProcessLookupError):
            agent.terminate()
        await agent.wait()
