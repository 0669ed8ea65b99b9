"""A plausible past for the demo's Olvi, played through the engine, so that its dashboard has something to show."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from bot.chat.lengths import show_length
from bot.cli.sandbox import Sandbox
from bot.cli.simulation import OLVI, Cluster
from bot.core.clock import DAY, HOUR, MINUTE, round_up
from bot.core.model import Person
from bot.core.policy import Policy

_LASTS = 10 * DAY
_NUMBERED_FROM = 900  # so that the demo's own reservations can be R1, R2 and so on
_NOTES = ("ablations", "fine-tuning", "thesis", "a sweep", "the rebuttal")
# Each person keeps to one group of GPUs, so nobody breaks a rule.
_GROUPS = [
    ("olvi-1", range(4), ("bob", "grace")),
    ("olvi-1", range(4, 7), ("erin", "hiro")),
    ("olvi-2", range(3), ("carol", "frank")),
    ("olvi-2", range(3, 7), ("alice", "dave")),
]


class _Event(NamedTuple):
    at: datetime
    happen: Callable[[], Awaitable[object]]


async def play_backstory(folder: Path, policy: Policy, until: datetime) -> None:
    """Leaves the folder's database with Olvi's nodes and people, no job running and nothing to deliver."""
    since = round_up(until - _LASTS, HOUR)
    sandbox = Sandbox(folder, replace(policy, weekly_digest=False), Cluster(OLVI), lambda: since, lambda message: None)
    try:
        await sandbox.begin([])
        await sandbox.join(Person(name, name.title(), address="") for *_, people in _GROUPS for name in people)
        await _number_after(sandbox, _NUMBERED_FROM)
        for event in sorted(_events(sandbox, since, until - HOUR), key=lambda event: event.at):
            await sandbox.jump_to(event.at)
            await event.happen()
        await sandbox.jump_to(until)
        await _number_after(sandbox, 0)
        await sandbox.engine.note_uptime()
    finally:
        await sandbox.engine.close()


async def _number_after(sandbox: Sandbox, last: int) -> None:
    await sandbox.engine.write(
        lambda desk: desk.turn.state.labs.put(replace(desk.turn.state.lab, last_reservation=last))
    )


def _events(sandbox: Sandbox, since: datetime, until: datetime) -> Iterator[_Event]:
    random, policy = Random(1), sandbox.engine.policy
    for node, group, people in _GROUPS:
        start = since
        while True:
            start = policy.after_waking(start, random.randint(1, 20) * 15 * MINUTE)
            length = random.choice((3, 4, 5, 6, 8, 8, 12, 16)) * HOUR
            if start + length > until:
                break
            if start.astimezone(policy.timezone).weekday() < 5 or random.random() < 0.35:
                person, gpus, used = random.choice(people), group[: random.choice((2, 3, 4, 4))], length
                if random.random() < 0.55:
                    words = f"{len(gpus)} gpus {show_length(length)} {node} now for {random.choice(_NOTES)}"
                    yield _Event(start, partial(sandbox.post, person, f"/reserve {words}"))
                    used = length * random.choice((0.5, 0.7, 0.9, 1))
                yield _Event(start, partial(sandbox.start_job, person, person, node, gpus))
                yield _Event(start + used, partial(sandbox.stop_job, person))
            start += length
