"""Answers the bot's questions with `sbatch --test-only`, which submits nothing."""

from __future__ import annotations

import json
import math
import re
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from gpudibs_agent.slurm.commands import Commands, Unreadable, last_line
from gpudibs_agent.slurm.notation import seconds_until, text
from gpudibs_agent.slurm.questions import MAX_QUESTIONS, QUESTION_ID, Answer, JobRequest, sbatch_arguments

MAX_PER_MINUTE = 20
_TIMEOUT_SECONDS = 10
_PAUSE_AFTER_FAILURE_SECONDS = 30
_REFUSED = "allocation failure: "
# sbatch words these as refusals too, though they say nothing about the job.
_NOT_ABOUT_THE_JOB = re.compile(
    r"slurm controller|timed out|socket|authentication|protocol|zero bytes|temporarily", re.I
)


class Estimator:
    def __init__(self, commands: Commands, clock: Callable[[], float]) -> None:
        self._commands = commands
        self._clock = clock
        self._asked_at: deque[float] = deque(maxlen=MAX_PER_MINUTE)
        self._paused_until = -math.inf

    def answers_to(self, body: bytes) -> tuple[Answer, ...]:
        """Raises ValueError unless it is a list of questions. A bad request spoils only its own answer."""
        try:
            asked = {question["id"]: question["request"] for question in json.loads(body)["questions"][:MAX_QUESTIONS]}
            if not all(re.fullmatch(QUESTION_ID, name) for name in asked):
                raise ValueError
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ValueError("the bot's answer is not a list of questions") from None
        return tuple(self._answer(name, fields) for name, fields in asked.items())

    def _answer(self, name: str, fields: Any) -> Answer:
        try:
            arguments = sbatch_arguments(JobRequest(**fields))
        except TypeError:  # an estimate that ignored a field would be for another job
            return Answer(name, problem="the request's fields are not those that this agent knows")
        except ValueError as mistake:
            return Answer(name, problem=text(str(mistake)))
        now = self._clock()
        if now < self._paused_until:
            return Answer(name, problem="Slurm did not answer a moment ago")
        if len(self._asked_at) == MAX_PER_MINUTE and now < self._asked_at[0] + 60:
            return Answer(name, problem=f"Slurm is asked for at most {MAX_PER_MINUTE} estimates a minute")
        self._asked_at.append(now)
        try:
            return self._ask_slurm(name, arguments)
        except Unreadable as failure:
            self._paused_until = self._clock() + _PAUSE_AFTER_FAILURE_SECONDS
            return Answer(name, problem=text(str(failure)))

    def _ask_slurm(self, name: str, arguments: list[str]) -> Answer:
        said = self._commands.run("sbatch", "--test-only", *arguments, "--wrap=true", timeout_s=_TIMEOUT_SECONDS).stderr
        if start := re.search(rf" to start at (\d+{self._commands.mark})", said):
            return Answer(name, starts_in_s=seconds_until(start[1], time.time()))
        last = last_line(said) or "no estimate"
        if (_REFUSED not in last and "Invalid" not in last) or _NOT_ABOUT_THE_JOB.search(last):
            raise Unreadable(f"sbatch failed: {last}")
        # An error before it is more exact: it names the limit, or is the site's own advice.
        errors = re.findall(r"^sbatch: error: (.+)", said, re.MULTILINE)
        return Answer(name, refusal=text(errors[0] if errors else last.rpartition(_REFUSED)[2]) or last)
