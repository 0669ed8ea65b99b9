"""POST /api/messages"""

import logging
from datetime import datetime

from aiohttp import web
from aiohttp.typedefs import Handler as Route
from pydantic import ValidationError

from bot.core.clock import MINUTE
from bot.engine.engine import Engine
from bot.faults import first_fault, read_json, refusal
from bot.teams.auth import KeysUnavailable, Unauthenticated
from bot.teams.doors import Door, WrongTenant
from bot.teams.handler import Adapter, Handler, click_answer
from bot.teams.incoming import Incoming
from bot.teams.roster import RosterUnavailable

log = logging.getLogger(__name__)

MESSAGES_PATH = "/api/messages"


def messages_route(engine: Engine, door: Door) -> Route:
    adapter, handler = Adapter(), Handler(engine, door)
    logged_at: dict[int, datetime] = {}

    def log_cause(status: int, cause: str) -> None:
        # The answer goes only to Microsoft, so the log is where an admin learns of a mistyped id.
        if status not in logged_at or engine.clock() - logged_at[status] >= MINUTE:
            logged_at[status] = engine.clock()
            log.warning("Turned an activity away: %.300r", cause)

    def turn_away(status: int, cause: str) -> web.Response:
        log_cause(status, cause)
        return refusal(status, cause)

    async def receive(request: web.Request) -> web.Response:
        try:
            check_activity = await door.check(request)
            incoming = Incoming.model_validate_json(await read_json(request))
            await check_activity(incoming)
            if door.serves(incoming):
                answer = await adapter.process(handler, incoming)
            else:
                log_cause(200, f"it is from {incoming.team or 'a group chat'}, not from the team in the settings")
                answer = click_answer("I don't work in this conversation.") if incoming.type == "invoke" else None
        except Unauthenticated as error:
            return turn_away(401, str(error))
        except ValidationError as error:
            return turn_away(400, f"the activity is malformed: {first_fault(error)}")
        except WrongTenant as error:
            return turn_away(403, f"it is from {error}, not from Teams in the tenant in the settings")
        except (KeysUnavailable, RosterUnavailable):
            return turn_away(503, "the sender cannot be checked just now")
        return web.json_response(answer) if answer else web.Response()

    return receive


async def not_connected(request: web.Request) -> web.Response:
    return refusal(503, "Teams is not connected")
