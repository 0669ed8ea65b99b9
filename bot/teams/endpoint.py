"""POST /api/messages"""

from aiohttp import web
from aiohttp.typedefs import Handler as Route

from bot.engine.engine import Engine
from bot.teams.auth import KeysUnavailable, Unauthenticated
from bot.teams.doors import Door, WrongTenant
from bot.teams.handler import Adapter, Handler
from bot.teams.incoming import BadActivity, read_activity
from bot.teams.roster import RosterUnavailable

MESSAGES_PATH = "/api/messages"


def messages_route(engine: Engine, door: Door) -> Route:
    adapter, handler = Adapter(), Handler(engine, door)

    async def receive(request: web.Request) -> web.Response:
        try:
            check_activity = await door.check(request)
            activity, incoming = read_activity(await request.read())
            await check_activity(incoming)
            answer = await adapter.process(handler, activity, incoming) if door.serves(incoming) else None
        except Unauthenticated as error:
            return _refusal(401, str(error))
        except BadActivity as error:
            return _refusal(400, f"the activity is malformed: {error}")
        except WrongTenant:
            return _refusal(403, "this bot serves one Teams tenant, and the activity is not from it")
        except (KeysUnavailable, RosterUnavailable):
            return _refusal(503, "the sender cannot be checked just now")
        return web.json_response(answer) if answer else web.Response()

    return receive


async def not_connected(request: web.Request) -> web.Response:
    return _refusal(503, "Teams is not connected")


def _refusal(status: int, cause: str) -> web.Response:
    return web.json_response({"error": cause}, status=status)
