"""What the bot does with each kind of activity. botbuilder routes them, and never touches the network."""

from typing import Any

from botbuilder.core import BotAdapter, TurnContext
from botbuilder.core.teams import TeamsActivityHandler
from botbuilder.schema import Activity, InvokeResponse, ResourceResponse

from bot.chat.call import Answer, Ask
from bot.chat.commands import names_a_command
from bot.chat.text import is_for_the_bot
from bot.chat.wording import guide, refusals
from bot.core.clock import HOUR
from bot.engine.engine import RECEIPTS_LAST, Engine, Source
from bot.engine.throttle import Throttle
from bot.teams.arrivals import Arrivals
from bot.teams.cards import as_plain
from bot.teams.courier import dm_address
from bot.teams.doors import Door
from bot.teams.incoming import Incoming
from bot.teams.said import Said, said_in

_INCOMING = "incoming"
_RESPONSE = "response"


def click_answer(text: str) -> dict[str, Any]:
    """Every click needs one: an empty answer makes Teams show an error and repeat the click."""
    return {"statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": text}


class Adapter(BotAdapter):  # type: ignore[misc]
    """All that a turn sends directly is its answer to a click. Everything else goes through the outbox."""

    async def process(self, handler: "Handler", incoming: Incoming) -> dict[str, Any] | None:
        context = TurnContext(self, Activity(type=incoming.type, id=incoming.id, channel_id=incoming.channel_id))
        context.turn_state[_INCOMING] = incoming
        await self.run_pipeline(context, handler.on_turn)
        response: dict[str, Any] | None = context.turn_state.get(_RESPONSE)
        return response

    async def send_activities(self, context: TurnContext, activities: list[Activity]) -> list[ResourceResponse]:
        context.turn_state[_RESPONSE] = activities[0].value.body
        return [ResourceResponse()]

    async def update_activity(self, context: TurnContext, activity: Activity) -> None:
        raise NotImplementedError("cards are edited through the outbox")

    async def delete_activity(self, context: TurnContext, reference: object) -> None:
        raise NotImplementedError("cards are edited, never deleted")


class Handler(TeamsActivityHandler):  # type: ignore[misc]
    def __init__(self, engine: Engine, door: Door) -> None:
        self._engine, self._door, self._arrivals = engine, door, Arrivals()
        self._edits = Throttle(engine.policy.commands_per_minute)  # each is answered, and stored as answered

    async def on_message_activity(self, context: TurnContext) -> None:
        incoming = context.turn_state[_INCOMING]
        said = said_in(incoming)
        if _is_addressed(incoming, said) and await self._admit(incoming):
            await self._ask(incoming, said)

    async def on_invoke_activity(self, context: TurnContext) -> InvokeResponse:
        incoming = context.turn_state[_INCOMING]
        said = said_in(incoming)
        if incoming.name != "adaptiveCard/action" or said.card is None:
            text = "I don't know that button."
        elif not await self._door.admits(incoming):
            text = refusals.members_only().title
        else:
            answer = await self._ask(incoming, said)
            text = as_plain(answer.view.title) if answer else "That was a repeat, or one of too many, so I left it."
        return InvokeResponse(status=200, body=click_answer(text))

    async def on_message_update_activity(self, context: TurnContext) -> None:
        incoming = context.turn_state[_INCOMING]
        said = said_in(incoming)
        if _is_addressed(incoming, said) and names_a_command(said.text) and await self._door.admits(incoming):
            if self._edits.admit(incoming.person, self._engine.clock()) != "yes":
                return
            once, place = f"edit {incoming.conversation.id} {incoming.id}", incoming.place(privately=True)
            await self._engine.say_once(
                once, RECEIPTS_LAST, "refused", incoming.person, refusals.edit_not_read(), place
            )

    async def on_message_delete_activity(self, context: TurnContext) -> None:
        """Deleting a post does not undo it."""

    async def on_conversation_update_activity(self, context: TurnContext) -> None:
        incoming = context.turn_state[_INCOMING]
        if incoming.team and (incoming.members_added or incoming.members_removed):
            await self._door.roster_changed(incoming)
        if any(account.id == incoming.recipient.id for account in incoming.members_added or ()):
            await self._welcome(incoming)

    async def on_installation_update(self, context: TurnContext) -> None:
        incoming = context.turn_state[_INCOMING]
        if incoming.action == "add":
            await self._welcome(incoming)

    async def _welcome(self, incoming: Incoming) -> None:
        # Teams tells of one installation twice.
        once = f"welcome {incoming.team or incoming.channel}"
        await self._engine.say_once(
            once, HOUR, "welcome", incoming.person, guide.welcome(), incoming.place(privately=False)
        )

    async def _admit(self, incoming: Incoming) -> bool:
        if await self._door.admits(incoming):
            return True
        once, place = f"stranger {incoming.person}", incoming.place(privately=True)
        await self._engine.say_once(once, HOUR, "refused", incoming.person, refusals.members_only(), place)
        return False

    async def _ask(self, incoming: Incoming, said: Said) -> Answer | None:
        if incoming.is_personal:
            await self._engine.remember(dm_address(incoming.person), incoming.conversation.id)
        perhaps_chatter = not said.mentions_bot and not names_a_command(said.text)
        privately = incoming.is_targeted or incoming.outsiders_can_read or said.card is not None or perhaps_chatter
        home = self._door.home
        source = Source(
            incoming.place(privately=privately),
            receipt=incoming.id and f"{incoming.type} {incoming.conversation.id} {incoming.id}",
            in_channel=not privately and home is not None and incoming.channel == home.channel_id,
            overheard=not privately and not incoming.is_personal,
            shows_title=incoming.type == "invoke",
        )
        ask = Ask(incoming.person, said.text, incoming.zone, said.card, mentions=said.mentions)
        return await self._engine.ask(ask, source, self._arrivals.act_for(incoming.timestamp))


def _is_addressed(incoming: Incoming, said: Said) -> bool:
    spoken_to = (incoming.is_personal and bool(said.text)) or incoming.is_targeted or said.mentions_bot
    return spoken_to or said.card is not None or is_for_the_bot(said.text)
