"""The events that every interface brings: a command, a report, a roster, a delivery."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from bot.chat.call import Answer, Ask, Consultation, Inquiry
from bot.chat.commands import perform
from bot.chat.text import Misread, as_reported, one_line
from bot.chat.views import View
from bot.chat.wording import refusals as no
from bot.chat.wording.accounts import not_linked, sent_privately
from bot.chat.wording.voice import Voice
from bot.core.clock import DAY, FOREVER
from bot.core.model import Person
from bot.core.notices import CHANNEL
from bot.core.occupancy import observe
from bot.core.people import set_roster
from bot.core.policy import Policy
from bot.core.refusals import Over, Refusal
from bot.core.reservation import Reservation
from bot.core.slurm.tracking import table_of
from bot.core.state import Turn
from bot.engine import nodes
from bot.engine.desk import Desk
from bot.engine.history import History
from bot.engine.mail import Address, Message, Place
from bot.engine.store import Store
from bot.engine.throttle import Throttle
from bot.engine.writer import Clock, Writer
from gpudibs_agent.report import Report
from storage.errors import StorageError

if TYPE_CHECKING:
    from bot.engine.estimates import Estimates

log = logging.getLogger(__name__)

Act = Callable[[Turn, Ask], Answer | Inquiry]

RECEIPTS_LAST = 2 * DAY
# Reports that queued up while the process was frozen are old, and nothing in them says so.
BACKLOG_CLEARS_IN = timedelta(seconds=3)
_RECEIPTS_IN_MEMORY = 10_000


@dataclass(frozen=True)
class Source:
    """Where a command came from."""

    origin: Place | None = None  # None: the caller passes the answer on itself
    receipt: str | None = None  # the same for each delivery of the same message
    in_channel: bool = False  # said aloud in the lab's channel, where an announcement can be the answer
    overheard: bool = False  # others can read an answer given there
    is_limited: bool = True  # it counts towards the person's commands in a minute
    shows_title: bool = False  # the caller shows the answer's title, so an answer with no more to it is not sent


class Gauge(NamedTuple):
    used_mib: int | None
    total_mib: int | None
    load_percent: int | None


class Engine(Writer):
    def __init__(self, store: Store, policy: Policy, clock: Clock) -> None:
        super().__init__(store, policy, clock)
        self.history = History(self)
        self.gauges: dict[str, dict[int, Gauge]] = {}  # by node and GPU, as last reported; no rule reads them
        self._throttle = Throttle(policy.commands_per_minute)
        self._receipts: OrderedDict[str, None] = OrderedDict()

    @cached_property
    def estimates(self) -> "Estimates":
        from bot.engine.estimates import Estimates  # only now, as most labs can do without it

        return Estimates(self.clock)

    async def ask(self, ask: Ask, source: Source, act: Act = perform) -> Answer | None:
        """Carry out a command and queue its answer. None if it was a repeat, or one of a flood."""
        if source.receipt and self._is_repeat(source.receipt):
            return None
        admitted = self._throttle.admit(ask.person, self.clock()) if source.is_limited else "yes"
        if admitted == "ignore":
            return None
        if admitted == "warn":
            return await self._refuse(ask, source, no.too_fast(self.policy.commands_per_minute))
        try:
            outcome = await self._carry_out(lambda desk: _perform(desk, ask, source, act))
            return outcome if isinstance(outcome, Answer) else await self._tell(ask, source, await self._found(outcome))
        except Over as over:
            voice = Voice(Turn(self.policy, self.state, self.clock()), ask.zone or self.policy.timezone)
            return await self._refuse(ask, source, no.too_late(voice, await self.store.reservation(over.number)))
        except _Refused as refusal:
            if refusal.by_the_rules:
                with suppress(StorageError):  # the refusal stands, on record or not
                    return await self.write(partial(_turn_down, ask, source, refusal), catch_up=False)
            return await self._refuse(ask, source, refusal.view)
        except StorageError as error:
            log.error("A command was turned down: %s", error)
            return await self._refuse(ask, source, no.not_saved())

    async def _carry_out(self, decide: Callable[[Desk], Answer | Inquiry]) -> Answer | Inquiry:
        def only_a_question(desk: Desk) -> Answer | Inquiry:
            outcome = decide(desk)
            if desk.turn.state.changed:
                raise failure
            return outcome

        try:
            return await self.write(decide)
        except StorageError as error:  # perhaps only in catching up, which a question can do without
            failure = error
        return await self.write(only_a_question, catch_up=False)

    async def report(self, name: str, reading: Report, *, steady: bool = False) -> None:
        def decide(desk: Desk) -> None:
            if self.woke_at and desk.turn.now < self.woke_at + BACKLOG_CLEARS_IN:
                return
            drafted = table_of(desk.turn, name)
            node = drafted[name]
            seen = observe(desk.turn, node, reading, steady=steady)
            later = node.heard_at and seen.heard_at and node.heard_at <= seen.heard_at < FOREVER
            if later and replace(seen, heard_at=node.heard_at) == node:
                table_of(replace(desk.turn, state=self.state), name).put(seen)  # a heartbeat, which touches no table
            else:
                drafted.put(seen)

        self.gauges[name] = {gpu.index: Gauge(gpu.used_mib, gpu.total_mib, gpu.load_percent) for gpu in reading.gpus}
        await self.write(decide)

    async def add_node(self, name: str, *, replace_token: bool = False) -> str:
        # Without catching up, since this also runs while the server is down, when no node could have reported.
        return await self.write(partial(nodes.add, name=name, replace_token=replace_token), catch_up=False)

    async def set_roster(self, members: Iterable[Person]) -> None:
        plain = [replace(m, name=one_line(m.name), sign_in=m.sign_in and as_reported(m.sign_in)) for m in members]
        await self.write(lambda desk: set_roster(desk.turn, plain))

    async def say_once(self, name: str, within: timedelta, kind: str, to: str, view: View, origin: Place) -> None:
        def decide(desk: Desk) -> None:
            if desk.first_time(name, within):
                desk.send(kind, to, view, origin=origin)

        await self.write(decide)

    async def remember(self, name: str, value: str | None) -> None:
        """An address can be learnt again, so failing to store one holds nothing up."""

        def decide(desk: Desk) -> None:
            if value is None:
                desk.mail.addresses.remove(name)
            else:
                desk.mail.addresses.put(Address(name, value))

        if value != self.recall(name):
            with suppress(StorageError):
                await self.write(decide, catch_up=False)

    def recall(self, name: str) -> str | None:
        address = self.mail.addresses.get(name)
        return address.value if address else None

    async def delivered(self, message: Message, posted: Place | None, route: str = "") -> None:
        await self.write(lambda desk: desk.delivered(message, posted, route), catch_up=False)

    async def undeliverable(self, message: Message, cause: str) -> None:
        await self.write(lambda desk: desk.give_up(message, cause), catch_up=False)

    async def _found(self, inquiry: Inquiry) -> Answer:
        if isinstance(inquiry, Consultation):
            return inquiry.answer(await self.estimates.quote(inquiry.login, inquiry.job))
        return await inquiry(self.history)

    def _is_repeat(self, receipt: str) -> bool:
        if receipt in self._receipts or self.mail.marks.get(receipt):
            return True
        self._receipts[receipt] = None
        if len(self._receipts) > _RECEIPTS_IN_MEMORY:
            self._receipts.popitem(last=False)
        return False

    async def _refuse(self, ask: Ask, source: Source, view: View) -> Answer:
        return await self._tell(ask, source, Answer("refused", view))

    async def _tell(self, ask: Ask, source: Source, answer: Answer) -> Answer:
        await self.write(lambda desk: _reply(desk, ask, source, answer, fleeting=True), catch_up=False)
        return answer


@dataclass
class _Refused(Exception):
    view: View
    by_the_rules: bool = False  # and so a decision. What was not understood may be chatter, which is never stored
    topic: str | None = None


def _turn_down(ask: Ask, source: Source, refusal: _Refused, desk: Desk) -> Answer:
    answer = Answer("refused", refusal.view)
    desk.auditor.command(ask, answer, refusal.topic)
    if source.receipt:  # or a second delivery after a restart might be granted what its sender was told no to
        desk.first_time(source.receipt, RECEIPTS_LAST)
    _reply(desk, ask, source, answer, fleeting=True)
    return answer


def _perform(desk: Desk, ask: Ask, source: Source, act: Act) -> Answer | Inquiry:
    turn = desk.turn
    turn.typed_on = ask.node
    zone = ask.zone or turn.policy.timezone
    card = desk.mail.messages.get(ask.card or "")
    if card and card.to in (ask.person, CHANNEL) and not any(button.sends(ask.text) for button in card.view.buttons):
        raise _Refused(no.outdated(card.view))
    is_typed = act is perform or ask.node is None  # and not one of the shell's own requests
    last_number = turn.state.lab.last_reservation
    try:
        answer = act(turn, ask)
    except Over:
        raise
    except (Misread, Refusal) as error:
        subject = getattr(error, "reservation", None) or getattr(error, "subject", None)
        topic = subject.key if isinstance(subject, Reservation) and subject.number <= last_number else None
        view = no.refused(Voice(turn, zone), error)
        raise _Refused(view, is_typed and isinstance(error, Refusal), topic) from None
    finally:
        turn.typed_on = None
    if not isinstance(answer, Answer):
        return answer
    changed = turn.state.changed
    if changed and is_typed and not answer.private:
        desk.auditor.command(ask, answer)
    if changed and source.receipt:
        desk.first_time(source.receipt, RECEIPTS_LAST)
    booked = answer.kind == "booked"
    if booked and source.in_channel:
        desk.announce_at = source.origin
    # Someone in another zone still needs the times in their own.
    elsewhere = turn.now.astimezone(zone).utcoffset() != turn.now.astimezone(turn.policy.timezone).utcoffset()
    if desk.announce_at is None or elsewhere:
        _reply(desk, ask, source, answer, fleeting=not changed)
    if booked and not turn.state.accounts_of(ask.person):
        desk.send("unlinked", ask.person, not_linked(), origin=source.origin)
    return answer


def _reply(desk: Desk, ask: Ask, source: Source, answer: Answer, *, fleeting: bool) -> None:
    if source.origin is None:
        return
    if answer.private and source.overheard:
        desk.send(answer.kind, ask.person, answer.view, fleeting=True)
        answer = Answer("noted", sent_privately())
    if not source.shows_title or answer.view.blocks or answer.view.buttons:
        fleeting = fleeting or answer.private
        desk.send(answer.kind, ask.person, answer.view, topic=answer.topic, origin=source.origin, fleeting=fleeting)
