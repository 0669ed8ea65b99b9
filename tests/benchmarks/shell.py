"""`dibs` as a whole process, through the real agent on fake GPUs. It ends by stopping the rig's server."""

import os
import signal
import subprocess
import sys
import time

from gpudibs_agent.relay import MAX_CALLS_PER_USER
from tests.shell.node import DIBS, ME, Node
from tests.support.fake_nvml import idle_process

RULES = f'[accounts]\n"{ME}" = "user2@lab.example"\n'


class Shell:
    def __init__(self, node, name):
        self.node, self.name = node, name

    def run(self, *command):
        done = subprocess.run(command, env=self.node.env, capture_output=True, text=True)
        assert done.returncode == 0, done
        return done.stdout

    def milliseconds(self, *command):
        began = time.perf_counter()
        self.run(*command)
        return (time.perf_counter() - began) * 1000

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
        return next(line for line in self.run(*DIBS, "free", self.name).splitlines() if f"{self.name}:" in line)


def time_dibs(rig, times, rounds):
    name = rig.agents[-1].name
    with Node() as node, idle_process() as pid:
        node.start_agent(rig.url, rig.tokens[name])
        shell = Shell(node, name)
        for _ in range(rounds):
            times["`python -c pass`"].append(shell.milliseconds(sys.executable, "-c", "pass"))
            for words in ("free", "motd", "env", "reserve 4 gpus 6h", "cancel", "run --for 30m -- true"):
                times[f"`dibs {words}`"].append(shell.milliseconds(*DIBS, *words.split()))
            times["A change on a GPU, until `dibs free` shows it"].append(shell.change_shows(pid, rig.rng))
        os.kill(rig.process.pid, signal.SIGSTOP)
        # Further calls would be turned away at once, which would flatter the figure.
        few = range(min(rounds, MAX_CALLS_PER_USER))
        times["`dibs motd`, with the bot hung"] += [shell.milliseconds(*DIBS, "motd") for _ in few]
        os.kill(rig.process.pid, signal.SIGKILL)
        times["`dibs motd`, with the bot away"] += [shell.milliseconds(*DIBS, "motd") for _ in range(rounds)]
