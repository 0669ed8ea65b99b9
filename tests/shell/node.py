"""A node with the real agent and the real `dibs`, each in a process of its own."""

import os
import pwd
import select
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.fake_nvml import FakeNvml

ME = pwd.getpwuid(os.getuid()).pw_name
DEADLINE_SECONDS = 20
DIBS = [sys.executable, "-m", "gpudibs_agent.shell"]
# The same, but with no test having to sit through its pauses.
HURRIED_DIBS = [
    sys.executable,
    "-c",
    "from gpudibs_agent.shell import main, run\n"
    "run.WAITING_POLL_SECONDS = run.RUNNING_POLL_SECONDS = run.FINISH_RETRY_SECONDS = 0.05\n"
    "main.main()",
]


def read_until(stream, wanted):
    """Unbuffered, so that what follows is left for the next reader."""
    seen, deadline = b"", time.monotonic() + DEADLINE_SECONDS
    while not seen.endswith(wanted.encode()):
        assert select.select([stream], [], [], max(0, deadline - time.monotonic()))[0], f"no {wanted!r} in {seen}"
        byte = os.read(stream.fileno(), 1)
        assert byte, f"no {wanted!r} in {seen}"
        seen += byte
    return seen.decode()


def outcome(process, typed=None):
    out, err = process.communicate(typed, timeout=DEADLINE_SECONDS)
    return process.returncode, out, err


class Node(ExitStack):
    def __init__(self):
        super().__init__()
        # Not pytest's folder, which other users cannot enter and whose path can be too long for a socket.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o755)
        self.socket = self.folder / "agent.sock"
        self.nvml = FakeNvml(self.folder / "nvml")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GPUDIBS_", "CUDA_"))}
        self.env = inherited | {"GPUDIBS_SOCKET": str(self.socket)}

    def start(self, *command, env=None, **options):
        """In a session of its own, so that a signal to its group reaches nothing else."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            command, env=self.env | (env or {}), text=True, start_new_session=True, **pipes | options
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def start_agent(self, url, token, *arguments, until="the bot is receiving reports"):
        command = [sys.executable, "-m", "gpudibs_agent", "--url", url, *arguments]
        self.agent = self.start(*command, env=self.nvml.env | {"GPUDIBS_TOKEN": token})
        return read_until(self.agent.stderr, until)

    def stop_agent(self):
        self.agent.terminate()
        status, _, logged = outcome(self.agent)
        assert (status, "Traceback" in logged) == (0, False), logged

    def dibs(self, *arguments, **options):
        return outcome(self.start(*DIBS, *arguments, **options))

    def start_run(self, *arguments, **options):
        return self.start(*HURRIED_DIBS, "run", *arguments, **options)
