"""The job's process.

It stays in the caller's process group, so that the terminal, Ctrl-Z and pipelines treat it as if `dibs` were not there.
A signal to that group, such as Ctrl-C or `kill %1`, therefore reaches it directly, and must not be passed on as well.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from gpudibs_agent.shell.signals import HeldSignals

_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
# For each signal number that it reads, it prints who sent it that signal, if anyone did.
_WITNESS = """
import signal, sys
for number in sys.stdin:
    got = signal.sigtimedwait([int(number)], 0.1)
    print(got and got.si_pid, flush=True)
"""


class Job:
    def __init__(self, command: list[str], variables: Mapping[str, str], signals: HeldSignals) -> None:
        self._signals = signals
        self._witness = _Witness()
        environment = {**os.environ, **variables}
        self._pid = os.posix_spawnp(
            command[0], command, environment, setsigmask=signals.original_mask, setsigdef=_IGNORED_BY_PYTHON
        )

    def wait(self) -> int:
        """Returns its exit status, or minus the signal that killed it."""
        while True:
            received = self._signals.next()
            if received.si_signo != signal.SIGCHLD:
                self._pass_on(received)
                continue
            ended, status = os.waitpid(self._pid, os.WNOHANG)
            if ended:
                self._witness.dismiss()
                return os.waitstatus_to_exitcode(status)

    def _pass_on(self, received: signal.struct_siginfo) -> None:
        if not (self._witness.also_got(received) and os.getpgid(self._pid) == os.getpgrp()):
            with suppress(PermissionError):  # the job has become another user
                os.kill(self._pid, received.si_signo)


class _Witness:
    """A bystander in the group, since a signal does not say whether it was sent to one process or to all of them.

    It inherits the held signals, and ends with its input. It is no fork, which `pkill dibs` would signal too.
    """

    def __init__(self) -> None:
        command = [sys.executable, "-I", "-S", "-c", _WITNESS]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def also_got(self, received: signal.struct_siginfo) -> bool:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(b"%d\n" % received.si_signo)
        except BrokenPipeError:
            return False
        return bool(self._process.stdout.readline() == b"%d\n" % received.si_pid)

    def dismiss(self) -> None:
        with self._process:
            self._process.kill()
