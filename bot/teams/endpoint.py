"""POST /api/messages"""

from aiohttp import web
from aiohttp.typedefs import Handler as Route
from pydantic import ValidationError

from bot.engine.engine import Engine
from bot.faults import first_fault, refusal
from bot.teams.auth import KeysUnavailable, Unauthenticated
from bot.teams.doors import Door, WrongTenant
from bot.teams.handler import Adapter, Handler
from bot.teams.incoming import Incoming
from bot.teams.roster import RosterUnavailable

MESSAGES_PATH = "/api/messages"


def messages_route(engine: Engine, door: Door) -> Route:
    adapter, handler = Adapter(), Handler(engine, door)

    async def receive(request: web.Request) -> web.Response:
        try:
            check_activity = await door.check(request)
            incoming = Incoming.model_validate_json(await request.read())
            await check_activity(incoming)
            answer = await adapter.process(handler, incoming) if door.serves(incoming) else None
        except Unauthenticated as error:
            return refusal(401, str(error))
        except ValidationError as error:
            return refusal(400, f"the activity is malformed: {first_fault(error)}")
        except WrongTenant:
            return refusal(403, "this bot serves one Teams tenant, and the activity is not from it")
        except (KeysUnavailable, RosterUnavailable):
            return refusal(503, "the sender cannot be checked just now")
        return web.json_response(answer) if answer else web.Response()

    return receive


async def not_connected(request: web.Request) -> web.Response:
    return refusal(503, "Teams is not connected")
