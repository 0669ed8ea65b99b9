"""Runs Slurm's commands, in an environment that cannot change what they do or print."""

from __future__ import annotations

import os
import secrets
import subprocess

from gpudibs_agent.slurm.notation import text

TIMEOUT_SECONDS = 30
# Not SQUEUE_*, SBATCH_* and the like, nor the node's token, which sbatch would pass to the controller.
_INHERITED = ("PATH", "HOME", "USER", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET")


class Unreadable(Exception):
    """Slurm gave no usable answer."""


class Commands:
    def __init__(self) -> None:
        # Slurm prints what people typed, newlines and all. So every time it prints is made to end in this secret,
        # which tells its own lines from theirs. It travels only in the environment, where `ps` does not show it.
        self.mark = f"_{secrets.token_hex(8)}"

    def output(self, *command: str, **variables: str) -> str:
        done = self.run(*command, timeout_s=TIMEOUT_SECONDS, **variables)
        if done.returncode:
            raise Unreadable(f"{command[0]} failed: {last_line(done.stderr) or f'status {done.returncode}'}")
        return done.stdout

    def run(
        self, *command: str, timeout_s: float = TIMEOUT_SECONDS, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        fixed = {"LC_ALL": "C", "SLURM_TIME_FORMAT": f"%s{self.mark}", "SLURM_BITSTR_LEN": "0"}
        try:
            done = subprocess.run(
                command,
                env={**inherited, **fixed, **variables},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Unreadable(f"{command[0]} gave no answer within {timeout_s:g} s") from None
        except OSError as failure:
            raise Unreadable(f"cannot run {command[0]}: {failure.strerror}; is it on the agent's PATH?") from None
        # Not in text mode, which would turn a carriage return that someone typed into a new line.
        printed, complained = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        return subprocess.CompletedProcess(command, done.returncode, printed, complained)


def last_line(printed: str) -> str | None:
    return text(printed.strip().rpartition("\n")[2])
