"""`dibs run`: get GPUs, wait for them, run a job on them, and give them back."""

from __future__ import annotations

import os
import shutil
import signal
import threading
import time
from argparse import REMAINDER, ArgumentParser, Namespace

from gpudibs_agent.local import REFUSED, UNAVAILABLE
from gpudibs_agent.shell.client import Answer, ask
from gpudibs_agent.shell.countdown import Countdown
from gpudibs_agent.shell.gpus import add_count_option, cuda_variables
from gpudibs_agent.shell.job import Job
from gpudibs_agent.shell.output import EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND, EXIT_NOT_STARTED, complain, tell
from gpudibs_agent.shell.signals import HeldSignals

WAITING_POLL_SECONDS = 5.0
RUNNING_POLL_SECONDS = 30.0
FINISH_RETRY_SECONDS = 1.0
_FINISH_TRIES = 4
_FINISH_PATIENCE_SECONDS = 3
_SHORTEST_PAUSE_SECONDS = 0.05


class _GaveUp(Exception):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def run(arguments: list[str]) -> int:
    given = _parse(arguments)
    program = given.command[0]
    if not shutil.which(program):
        is_there = os.sep in program and os.access(program, os.F_OK)
        tell(f"dibs: {program}: {'not executable' if is_there else 'command not found'}. Nothing was reserved.")
        return EXIT_CANNOT_EXECUTE if is_there else EXIT_NOT_FOUND
    status = _Run(given).carry_out()
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    return status if status >= 0 else 128 - status


def _parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="dibs run",
        usage="dibs run [--gpus N] [--for LENGTH] [--now] [--note TEXT] -- COMMAND...",
        description="Reserves GPUs, waits for them, runs a job on them and gives them back.",
        allow_abbrev=False,
    )
    add_count_option(parser, default="1")
    parser.add_argument("--for", dest="length", default="", help="such as 6h; not needed if you have a reservation")
    parser.add_argument("--now", action="store_true", help="start the reservation now, or refuse")
    parser.add_argument("--note", default="", metavar="TEXT", help="shown with the reservation")
    parser.add_argument("command", nargs=REMAINDER, metavar="COMMAND", help="the job, with its arguments")
    given = parser.parse_args(arguments)
    if given.command[:1] == ["--"]:
        del given.command[0]
    if not given.command:
        parser.error("no command: put the job after --")
    return given


class _Run:
    def __init__(self, given: Namespace) -> None:
        self._given = given
        self._id = os.urandom(16).hex()
        self._signals = HeldSignals()
        self._countdown = Countdown()

    def carry_out(self) -> int:
        """Returns an exit status, or minus the signal that ended the job or the wait."""
        answer = self._request()
        if answer.kind in (REFUSED, UNAVAILABLE):
            complain(answer)
            return EXIT_NOT_STARTED
        try:
            answer = self._wait(answer)
        except _GaveUp as stop:
            self._finish(None)
            return -stop.signal_number
        tell(answer.text)
        if answer.kind != "ready":
            self._finish(None)
            return EXIT_NOT_STARTED
        status = self._run_job(cuda_variables(answer))
        self._finish(status)
        return status

    def _request(self) -> Answer:
        given = self._given
        return ask("run", run=self._id, gpus=given.gpus, text=given.length, at_once=given.now, note=given.note)

    def _poll(self) -> Answer:
        return ask("poll", run=self._id)

    def _wait(self, answer: Answer) -> Answer:
        """Returns the answer that ends the wait."""
        is_booked, starts_at = False, None
        try:
            while answer.kind == "waiting" or (answer.is_missing and (is_booked or not self._given.now)):
                if answer.is_missing:
                    self._countdown.announce(f"dibs: {answer.text}. Still waiting.")
                else:
                    self._countdown.announce(answer.text)
                    starts_in = answer.data["starts_in_s"]
                    is_booked, starts_at = True, None if starts_in is None else time.monotonic() + starts_in
                self._count_down_to_next_poll(starts_at)
                answer = self._poll() if is_booked else self._request()
        finally:
            self._countdown.clear()
        if number := self._signals.pending():
            raise _GaveUp(number)
        return answer

    def _count_down_to_next_poll(self, starts_at: float | None) -> None:
        now = time.monotonic()
        poll_at = now + WAITING_POLL_SECONDS
        if starts_at is not None and now < starts_at:
            poll_at = min(poll_at, starts_at)
        while now < poll_at:
            self._countdown.tick(starts_at - now if starts_at is not None and now < starts_at else None)
            if number := self._signals.pause(max(_SHORTEST_PAUSE_SECONDS, min(1, poll_at - now))):
                raise _GaveUp(number)
            now = time.monotonic()

    def _run_job(self, variables: dict[str, str]) -> int:
        try:
            job = Job(self._given.command, variables, self._signals)
        except OSError as failure:
            tell(f"dibs: cannot start {self._given.command[0]}: {failure.strerror}")
            return EXIT_CANNOT_EXECUTE
        ended = threading.Event()
        # On a thread, so that a bot that hangs delays no signal.
        threading.Thread(target=self._keep_gpus_until, args=[ended], daemon=True).start()
        status = job.wait()
        ended.set()
        return status

    def _keep_gpus_until(self, ended: threading.Event) -> None:
        while not ended.wait(RUNNING_POLL_SECONDS):
            self._poll()

    def _finish(self, status: int | None) -> None:
        for tries_left in reversed(range(_FINISH_TRIES)):
            answer = ask("finish", patience_s=_FINISH_PATIENCE_SECONDS, run=self._id, status=status)
            if not answer.is_missing:
                tell(answer.text)
                return
            if tries_left:
                time.sleep(FINISH_RETRY_SECONDS)
        undo = "cancel" if status is None else "release"
        tell(
            f"dibs: {answer.text}\nYour GPUs may still be reserved. Later, look at `dibs mine` and type `dibs {undo}`."
        )
