"""Questions for Slurm. Agents only call out, so a question waits here for the login node's open poll."""

import asyncio
import secrets
import shlex
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

from bot.chat.call import Quote, Sbatch
from bot.engine.writer import Clock
from gpudibs_agent.slurm.questions import (
    HOLD_SECONDS,
    MAX_QUESTIONS,
    Answer,
    JobRequest,
    Poll,
    Question,
    Questions,
    sbatch_arguments,
)

PATIENCE_SECONDS = 2  # well within the five in which Teams wants a click answered


class Estimates:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._unasked: dict[str, list[Question]] = defaultdict(list)
        self._answers: dict[tuple[str, str], asyncio.Future[Answer]] = {}
        self._polls: dict[str, asyncio.Event] = {}  # each login node's latest, which is set to end it
        self._polled_at: dict[str, float] = {}
        self._is_closed = False

    def is_listening(self, login: str) -> bool:
        return asyncio.get_running_loop().time() < self._polled_at.get(login, -HOLD_SECONDS * 2) + HOLD_SECONDS * 2

    async def quote(self, login: str, job: Sbatch) -> Quote:
        request = JobRequest(**job)
        try:
            line = shlex.join(["sbatch", *sbatch_arguments(request), "job.sh"])
        except ValueError as fault:
            return Quote(None, refusal=str(fault))
        answer = await self._ask(login, request) if self.is_listening(login) else None
        if answer is None or answer.starts_in_s is None:
            return Quote(line, refusal=answer.refusal if answer else None)
        return Quote(line, starts_at=self._clock() + timedelta(seconds=answer.starts_in_s))

    async def poll(self, login: str, poll: Poll) -> Questions:
        for answer in poll.answers:
            if (awaited := self._answers.get((login, answer.id))) and not awaited.done():
                awaited.set_result(answer)
        self._polled_at[login] = asyncio.get_running_loop().time()
        self._wake(login)  # an earlier poll may be that of an agent that has since been restarted
        self._polls[login] = woken = asyncio.Event()
        if not (self._unasked[login] or self._is_closed):
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), HOLD_SECONDS)
        if self._polls[login] is not woken:
            return Questions(())
        questions, self._unasked[login] = self._unasked[login][:MAX_QUESTIONS], self._unasked[login][MAX_QUESTIONS:]
        return Questions(tuple(questions))

    def close(self) -> None:
        """Ends the open polls, for which the server would otherwise wait."""
        self._is_closed = True
        for login in self._polls:
            self._wake(login)

    async def _ask(self, login: str, request: JobRequest) -> Answer | None:
        question = Question(secrets.token_urlsafe(12), request)
        awaited = self._answers[login, question.id] = asyncio.Future[Answer]()
        self._unasked[login].append(question)
        self._wake(login)
        try:
            return await asyncio.wait_for(awaited, PATIENCE_SECONDS)
        except TimeoutError:
            return None
        finally:
            del self._answers[login, question.id]
            self._unasked[login] = [other for other in self._unasked[login] if other is not question]

    def _wake(self, login: str) -> None:
        if login in self._polls:
            self._polls[login].set()
