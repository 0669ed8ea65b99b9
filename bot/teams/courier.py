"""One attempt to get one message to its reader, by the best route that works."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.chat.views import View
from bot.chat.wording.late import dated
from bot.chat.wording.voice import Voice
from bot.core.notices import CHANNEL
from bot.core.state import Turn
from bot.engine.engine import Engine
from bot.engine.mail import Message, Place
from bot.teams.answers import Gone, NotNow, Refused
from bot.teams.cards import Json, activity_for
from bot.teams.connector import Connector
from bot.teams.doors import Door, Home
from bot.teams.pacing import Pacer, channel_of
from bot.teams.timer import Timer

log = logging.getLogger(__name__)


class TooSoon(NotNow):
    """Our own pacing, rather than a failure."""


def dm_address(person: str) -> str:
    return f"dm {person}"


class Courier:
    def __init__(self, engine: Engine, connector: Connector, door: Door, pacer: Pacer, timer: Timer) -> None:
        self._engine, self._connector, self._door, self._pacer, self._timer = engine, connector, door, pacer, timer

    async def deliver(self, message: Message) -> Place | None:
        """Returns where the card now is, if it can be edited. Raises TeamsError."""
        people = filter(None, map(self._engine.state.member, message.view.mentions if message.to == CHANNEL else ()))
        activity = activity_for(self._as_of_now(message), message.id, {person.id: person.address for person in people})
        if posted := message.posted:
            async with self._paced(posted["conversation"]):
                await self._connector.update(
                    posted["service_url"],
                    posted["conversation"],
                    posted["activity"],
                    activity,
                    targeted="only_for" in posted,
                )
            return posted
        place = message.origin or self._thread_for(message)
        if place and "conversation" in place:
            try:
                return await self._send(place, activity, message.id)
            except (Refused, Gone) as error:
                log.warning("Could not answer where the question was asked: %s", error)
        home = self._door.home
        if home is None:
            raise TooSoon("no client has connected yet", retry_after=1)
        channel = {"service_url": home.service_url, "conversation": home.channel_id}
        if message.to == CHANNEL:
            return await self._send(channel, activity, message.id)
        person = self._engine.state.member(message.to)
        if person is None:
            raise Refused("the recipient is not in the team")
        if not person.address:  # one of the demo's simulated people
            return None
        try:
            return await self._send(await self._dm_with(home, person.id, person.address), activity, message.id)
        except (Refused, Gone) as error:
            log.warning("A DM was refused, so it goes to the channel for that person's eyes only: %s", error)
            await self._engine.remember(dm_address(person.id), None)
        return await self._send(channel | {"only_for": person.address}, activity, message.id)

    def _as_of_now(self, message: Message) -> View:
        engine = self._engine
        if not message.is_late(now := engine.clock()):
            return message.view
        voice = Voice(Turn(engine.policy, engine.state, now), engine.policy.timezone)
        return dated(voice, message.view, message.created_at)

    def _thread_for(self, message: Message) -> Place | None:
        """What the channel is told of a reservation goes under its card."""
        siblings = self._engine.mail.messages.tagged(message.topic or "") if message.to == CHANNEL else ()
        card = next((other.posted for other in siblings if other.kind == "announced"), None)
        if not card:
            return None
        thread = card["conversation"]
        if thread == channel_of(thread):
            thread += f";messageid={card['activity']}"
        return {"service_url": card["service_url"], "conversation": thread}

    async def _dm_with(self, home: Home, person: str, address: str) -> Place:
        conversation = self._engine.recall(dm_address(person))
        if conversation is None:
            async with self._paced(address):
                conversation = await self._connector.open_dm(home.service_url, home.bot_id, address, home.tenant_id)
            await self._engine.remember(dm_address(person), conversation)
        return {"service_url": home.service_url, "conversation": conversation}

    async def _send(self, place: Place, activity: Json, message_id: str) -> Place | None:
        targeted = "only_for" in place
        if targeted:
            activity = activity | {"recipient": {"id": place["only_for"]}}
        async with self._paced(place["conversation"]):
            sent = await self._connector.send(
                place["service_url"], place["conversation"], activity, targeted=targeted, trace=message_id
            )
        return place | {"activity": sent} if sent else None

    @asynccontextmanager
    async def _paced(self, conversation: str) -> AsyncIterator[None]:
        """Raises rather than waits, so that what is sent after the wait is the newest version."""
        now = self._timer.now()
        if wait := self._pacer.wait(conversation, now):
            raise TooSoon("keeping to the rate limit", wait)
        self._pacer.note(conversation, now)
        try:
            yield
        except NotNow as error:
            self._pacer.hold(conversation, self._timer.now() + (error.retry_after or 0))
            raise
