"""The real engine, with simulated nodes and a clock that can jump. Replay and the demo both run on it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from bot.chat.call import Answer, Ask
from bot.chat.text import is_for_the_bot
from bot.cli.simulation import Cluster
from bot.core.model import Person
from bot.core.policy import Policy
from bot.engine.engine import Engine, Source
from bot.engine.mail import Message
from bot.engine.store import Store
from bot.engine.weekly import WeeklyDigest
from bot.engine.writer import Clock
from storage.database import open_database
from storage.location import Location

OLVI_ZONE = ZoneInfo("America/Chicago")
ADMIN = "admin"


class Sandbox:
    """`show` stands in for the chat service. It is given each new message, and each edit (which has `posted` set).

    With `show` None, the messages stay in the outbox for something else to deliver.
    Between jumps the time follows `clock`.
    """

    def __init__(
        self,
        folder: Path,
        policy: Policy,
        cluster: Cluster,
        clock: Clock,
        show: Callable[[Message], None] | None,
        database: Location | None = None,
    ) -> None:
        self.cluster = cluster
        self._location, self._clock, self._show = database or folder / "sandbox.db", clock, show
        self._jumped = timedelta()
        self._accounts = dict(policy.accounts)
        self._policy = replace(policy, admins=policy.admins or frozenset([ADMIN]), accounts=self._accounts)
        self.engine = self._open_engine()

    def now(self) -> datetime:
        return self._clock() + self._jumped

    def name_of(self, person_id: str) -> str:
        person = self.engine.state.people.get(person_id)
        return person.name if person else "a newcomer"

    async def begin(self, names: Iterable[str]) -> None:
        """Add these people and the admins, and let every node report."""
        await self.join(Person(name, name, address="") for name in [*names, *self._policy.admins])
        for node in self.cluster.nodes:
            await self.engine.add_node(node)
            await self._report(node)

    async def join(self, people: Iterable[Person]) -> None:
        """Make them members, each linked to the Unix account named as their id."""
        roster = {person.id: person for person in [*self.engine.state.people, *people]}
        for person_id in roster:
            self._accounts.setdefault(person_id, person_id.lower())
        await self.engine.set_roster(roster.values())

    async def post(self, person: str, text: str) -> Answer | None:
        """A post in the channel, which the bot ignores unless it is a command."""
        return await self.ask(Ask(person, text)) if is_for_the_bot(text) else None

    async def ask(self, ask: Ask) -> Answer | None:
        answer = await self.engine.ask(ask, Source({"in": "channel"}, in_channel=True, overheard=True))
        await self.deliver()
        return answer

    async def start_job(
        self,
        name: str,
        user: str | None,
        node: str,
        gpus: Sequence[int],
        mib: int | Sequence[int] = 20000,
        busy: bool | Sequence[bool] = True,
    ) -> None:
        await self._report(self.cluster.start(name, user, node, gpus, self.now(), mib, busy).node)

    async def stop_job(self, name: str) -> None:
        await self._report(self.cluster.stop(name).node)

    async def set_reporting(self, node: str, reporting: bool) -> None:
        self.cluster.hardware(node)
        if reporting:
            self.cluster.silent.discard(node)
        await self._report(node, last=not reporting)

    async def jump_to(self, moment: datetime) -> None:
        """Stop at each time on the way at which something is due."""
        while (due := min(self.engine.agenda.next_due, self._digest.due)) <= moment:
            self._jumped += max(due - self.now(), timedelta())
            await self.engine.catch_up()
            await self._digest.send_if_due()
            await self.deliver()
        self._jumped += max(moment - self.now(), timedelta())

    async def restart(self, down_for: timedelta = timedelta()) -> None:
        await self.engine.note_uptime()
        await self.engine.close()
        self._jumped += down_for
        self.engine = self._open_engine()
        for node in self.cluster.nodes:
            await self._report(node)
        await self.jump_to(self.now())

    async def deliver(self) -> None:
        while self._show and self._changed:
            message = self.engine.mail.messages.get(self._changed.pop(0))
            if message and message.is_waiting:
                self._show(message)
                await self.engine.delivered(message, {})
            elif message and message.is_finished:
                await self.engine.delivered(message, None)

    def _open_engine(self) -> Engine:
        engine = Engine(Store(open_database(self._location, durable=False)), self._policy, self.now)
        self._digest = WeeklyDigest(engine)
        self._changed: list[str] = [message.id for message in engine.mail.messages]
        if self._show:
            engine.listeners.append(lambda messages: self._changed.extend(message.id for message in messages))
        return engine

    async def _report(self, node: str, *, last: bool = False) -> None:
        if node not in self.cluster.silent:
            await self.engine.report(node, self.cluster.report(node, self.now()), steady=not last)
            await self.deliver()
        if last:
            self.cluster.silent.add(node)
