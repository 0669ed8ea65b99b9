"""Plays the same deadline weeks through the engine with claims on and off.

python -m tests.benchmarks.deadline_week [FIRST_SEED]
"""

import random
import sys
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.chat.call import Ask
from bot.core.clock import DAY, HOUR, MINUTE
from tests.support.lab import Lab, moment

PEOPLE = [f"p{number}" for number in range(20)]
BOOKABLE_GPU_HOURS = 14 * 7 * 24  # Olvi's 16 GPUs, less the two spares
LOAD = 0.9
WEEKS = 20


@dataclass(frozen=True)
class Job:
    at: datetime
    owner: str
    gpus: int
    hours: int
    deadline: datetime | None
    answered_after: timedelta


def week(rng):
    jobs = []
    while sum(job.gpus * job.hours for job in jobs) < LOAD * BOOKABLE_GPU_HOURS:
        at = moment("08:00") + rng.randrange(7) * DAY + rng.randrange(14 * 60) * MINUTE
        gpus, hours = rng.choice([1, 2, 2, 4, 4]), rng.choice([2, 4, 6, 8, 12, 24])
        deadline = at + (hours + rng.randint(4, 24)) * HOUR if rng.random() < 0.25 else None
        jobs.append(Job(at, rng.choice(PEOPLE), gpus, hours, deadline, rng.randint(5, 60) * MINUTE))
    return sorted(jobs, key=lambda job: job.at)


class Week:
    """Nobody is linked to an account, so reservations run their course without simulated jobs."""

    def __init__(self, folder, claims):
        self.lab, self.claims = Lab(folder, "08:00", people=PEOPLE, accounts=dict.fromkeys(PEOPLE, "admin")), claims
        self.state, self.keys, self.to_answer = self.lab.engine.state, {}, []

    def say(self, who, text):
        return self.lab.do(self.lab.sandbox.ask(Ask(who, text)))

    def book(self, job, *, in_time):
        """Whoever cannot make their deadline takes the earliest slot that there is."""
        command = f"/reserve {job.gpus} gpus {job.hours}h"
        if job.deadline:
            command += f" by {job.deadline:%Y-%m-%d %H:%M} UTC"
        answer = self.say(job.owner, command) if in_time else None
        if answer is None or answer.kind == "refused":
            earliest = self.say(job.owner, f"/reserve {job.gpus} gpus {job.hours}h now")
            if earliest.kind == "refused":
                earliest = self.say(job.owner, earliest.view.buttons[0].command)
            answer = earliest
        self.keys[job] = answer.topic
        if self.state.reservations[answer.topic].open_claim:
            if self.claims:
                self.to_answer.append((self.lab.now + job.answered_after, job))
            else:
                self.say(job.owner, f"/cancel {answer.topic}")
                self.book(job, in_time=False)

    def answer_until(self, moment):
        self.to_answer.sort(key=lambda entry: entry[0])
        while self.to_answer and self.to_answer[0][0] <= moment:
            at, job = self.to_answer.pop(0)
            self.lab.wait(at - self.lab.now)
            while (claimed := self.state.reservations.get(self.keys[job])) and claimed.open_claim:
                self.say(next(m.owner for m in claimed.claim.moves if not m.is_agreed), f"/accept {claimed.key}")
            if claimed is None:  # it lapsed before they answered
                self.book(job, in_time=False)
        self.lab.wait(moment - self.lab.now)

    def play(self, jobs):
        for job in jobs:
            self.answer_until(job.at)
            self.book(job, in_time=True)
        self.answer_until(self.lab.now + HOUR)
        made, tally = self.lab.reservations(), Counter()
        for job in jobs:
            slot = made[self.keys[job]].slot
            tally["with" if job.deadline else "without"] += 1
            tally["missed"] += bool(job.deadline and slot.end > job.deadline)
            tally["waited"] += 0 if job.deadline else (slot.start - job.at) / HOUR
        moves = [move for r in made.values() if r.slot and r.claim for move in r.claim.moves]
        tally.update(moves=len(moves), delay=sum(move.delay / HOUR for move in moves))
        self.lab.close()
        return tally


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 1
    columns = ["Deadlines missed", "Reservations moved", "Mean delay of a move, h", "Mean wait with no deadline, h"]
    print("| Claims |", " | ".join(columns), "|")
    print("|---|---|---|---|---|")
    for claims in (False, True):
        total = Counter()
        for seed in range(first, first + WEEKS):
            with TemporaryDirectory() as folder:
                total.update(Week(Path(folder), claims).play(week(random.Random(seed))))
        delay = f"{total['delay'] / total['moves']:.1f}" if total["moves"] else ""
        missed, wait = f"{total['missed']} of {total['with']}", total["waited"] / total["without"]
        print(f"| {'On' if claims else 'Off'} | {missed} | {total['moves']} | {delay} | {wait:.1f} |", flush=True)
