"""What a line typed in the demo does: speak to the bot, or with a colon, change the simulated world."""

import re
from itertools import count

from bot.chat.call import Ask
from bot.chat.lengths import read_length, show_length
from bot.chat.wording.voice import named_gpus
from bot.cli.sandbox import Sandbox
from bot.cli.screen import Screen
from bot.cli.simulation import Impossible
from bot.core.clock import DAY
from bot.core.model import Person

LONGEST_SKIP = 365 * DAY
DIRECTIONS = [
    ("/help", "the bot's commands, such as /free and /reserve 4 gpus 6h"),
    (":as bob", "speak as someone else; :as admin is the admin"),
    (":run olvi-2 2-5", "start a job of yours on those GPUs"),
    (":stop j1", "stop a job; :jobs lists them"),
    (":skip 2h", "let time pass"),
    (":quit", "leave"),
]


class Stage:
    def __init__(self, sandbox: Sandbox, screen: Screen) -> None:
        self.sandbox, self.screen = sandbox, screen
        self.speaker = ""
        self._job_numbers = count(1)

    async def play(self, line: str) -> None:
        if not line.startswith(":"):
            await self.sandbox.ask(Ask(self.speaker, line))
            return
        word, _, rest = line[1:].lower().strip().partition(" ")
        actions = {"as": self._speak_as, "run": self._run, "stop": self._stop, "skip": self._skip, "jobs": self._jobs}
        try:
            if word in actions:
                await actions[word](rest)
            else:
                self.screen.table(DIRECTIONS)
        except Impossible as error:
            self.screen.complain(f"Can't do that: {error}.")

    async def _speak_as(self, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,31}", name):
            raise Impossible("give a one-word name, as in :as bob")
        known = (p.id for p in self.sandbox.engine.state.people if name in (p.id, p.name.lower().split(" ")[0]))
        self.speaker = next(known, name)
        if self.speaker == name:
            await self.sandbox.join([Person(name, name.title(), address="")])

    async def _run(self, text: str) -> None:
        node, _, which = text.partition(" ")
        if not re.fullmatch(r"\d\d?(-\d\d?)?([, ]+\d\d?(-\d\d?)?)*", which):
            raise Impossible("give a node and its GPUs, as in :run olvi-2 2-5")
        spans = [[int(end) for end in span.split("-")] for span in re.split("[, ]+", which)]
        gpus = [gpu for span in spans for gpu in range(span[0], span[-1] + 1)]
        self.sandbox.cluster.check(node, gpus)
        job = f"j{next(self._job_numbers)}"
        self.screen.narrate(f"{self.sandbox.name_of(self.speaker)} starts job {job} on {node}, {named_gpus(gpus)}.")
        await self.sandbox.start_job(job, self.speaker, node, gpus)

    async def _stop(self, job: str) -> None:
        if not job:
            raise Impossible("name the job, as in :stop j1")
        await self.sandbox.stop_job(job)
        self.screen.narrate(f"Job {job} stops.")

    async def _skip(self, text: str) -> None:
        try:
            length = read_length(text)
        except ValueError as error:
            raise Impossible(f"the time to skip {error}") from None
        if length > LONGEST_SKIP:
            raise Impossible(f"the most that can be skipped is {show_length(LONGEST_SKIP)}")
        self.screen.narrate(f"Skipping {show_length(length)}.")
        await self.sandbox.jump_to(self.sandbox.now() + length)

    async def _jobs(self, _: str) -> None:
        rows = [
            (name, f"{self.sandbox.name_of(job.user or '')} on {job.node}, {named_gpus(list(job.use))}")
            for name, job in self.sandbox.cluster.jobs.items()
        ]
        self.screen.table(rows or [("", "No jobs are running.")])
