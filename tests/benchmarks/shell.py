"""Times `dibs` as a whole process, against the real server and the real agent on fake GPUs, over loopback HTTP.

Run it with: python -m tests.benchmarks.shell [ROUNDS]
"""

import asyncio
import os
import random
import signal
import statistics
import subprocess
import sys
import time

from bot.cli.settings import SECRET_VARIABLE
from gpudibs_agent.relay import MAX_CALLS_PER_USER
from tests.benchmarks.server import SERVE
from tests.shell.node import DIBS, ME, Node
from tests.support.fake_nvml import idle_process
from tests.support.fake_teams import FakeTeams
from tests.support.server import address_in_log, write_settings

RULES = f'commands_per_minute = 100000\n[accounts]\n"{ME}" = "alice@lab.example"\n'


class Stopwatch:
    def __init__(self, node, rounds):
        self.node, self.rounds = node, rounds

    def run(self, *command):
        return subprocess.run(command, env=self.node.env, capture_output=True, text=True, check=True).stdout

    def milliseconds(self, *command):
        began = time.perf_counter()
        self.run(*command)
        return (time.perf_counter() - began) * 1000

    def row(self, label, measure):
        times = [measure() for _ in range(self.rounds)]
        print(f"| {label} | {statistics.median(times):.0f} | {max(times):.0f} |", flush=True)

    def command_row(self, label, *command):
        self.row(label, lambda: self.milliseconds(*command))

    def reserve(self):
        took = self.milliseconds(*DIBS, "reserve", "4", "gpus", "6h")
        self.run(*DIBS, "cancel")
        return took

    def change_shows(self, pid, rng):
        """Includes up to one `dibs free`, which is how it looks."""
        idle = self.available()
        time.sleep(rng.random())  # or every change would come just after a sample
        began = time.perf_counter()
        self.node.nvml.run(pid, [0])
        while self.available() == idle:
            pass
        took = (time.perf_counter() - began) * 1000
        self.node.nvml.stop(pid)
        while self.available() != idle:
            pass
        return took

    def available(self):
        return next(line for line in self.run(*DIBS, "free").splitlines() if "olvi-1:" in line)


def measure(node, server_pid, rounds):
    watch, rng = Stopwatch(node, rounds), random.Random(1)
    print(f"| {rounds} rounds, ms | Median | Slowest |\n|---|---|---|")
    watch.command_row("`python -c pass`", sys.executable, "-c", "pass")
    watch.command_row("`dibs free`", *DIBS, "free")
    watch.command_row("`dibs motd`", *DIBS, "motd")
    with idle_process() as pid:
        watch.row("From a change on a GPU until `free` shows it", lambda: watch.change_shows(pid, rng))
    watch.row("`dibs reserve 4 gpus 6h`", watch.reserve)
    watch.command_row("`dibs run --for 1h -- true`", *DIBS, "run", "--for", "1h", "--", "true")
    os.kill(server_pid, signal.SIGSTOP)
    # Further calls would be turned away at once, which would flatter the figure.
    few = Stopwatch(node, MAX_CALLS_PER_USER)
    few.command_row(f"`dibs motd`, bot hung ({few.rounds} rounds)", *DIBS, "motd")
    os.kill(server_pid, signal.SIGKILL)
    watch.command_row("`dibs motd`, bot away", *DIBS, "motd")
    node.stop_agent()
    watch.command_row("`dibs motd`, agent away", *DIBS, "motd")


async def main(rounds):
    async with FakeTeams() as teams:
        with Node() as node:
            file = write_settings(node.folder, teams, teams.add_member("Alice"), RULES)
            gpudibs = [sys.executable, "-c", SERVE]
            add_node = node.start(*gpudibs, "node", "add", "olvi-1", "--settings", file)
            token = add_node.communicate()[0].strip()
            server = await asyncio.create_subprocess_exec(
                *(*gpudibs, "serve", "--settings", file),
                env=os.environ | {SECRET_VARIABLE: teams.secret},
                stderr=subprocess.PIPE,
            )
            try:
                await asyncio.to_thread(node.start_agent, await address_in_log(server), token)
                await asyncio.to_thread(measure, node, server.pid, rounds)
            finally:
                if server.returncode is None:
                    server.kill()
                await server.wait()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 30))
