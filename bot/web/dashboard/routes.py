"""The dashboard's routes. A link's token is a step of the path, so pages refer to each other without naming it."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from bot.chat import links
from bot.core.state import Turn
from bot.engine.engine import Engine
from bot.web.dashboard import export, feed, history, now, week
from bot.web.dashboard.responses import page
from bot.web.dashboard.visit import BadQuery, Visit

_PAGES: dict[str, Callable[[Visit], Awaitable[web.Response]]] = {
    "now": now.show,
    "week": week.show,
    "history": history.show,
    "usage.csv": export.usage,
}


def dashboard_routes(engine: Engine) -> list[web.RouteDef]:
    def this_turn() -> Turn:
        return Turn(engine.policy, engine.state, engine.clock())

    async def dashboard(request: web.Request) -> web.Response:
        turn = this_turn()
        token, _, name = request.match_info["rest"].removeprefix("/").partition("/")
        viewer = links.viewer_of(turn, token)
        if viewer is None or name not in _PAGES:
            return await page("no_entry", 403, command="/dashboard")
        visit = Visit(engine, turn, viewer, request.query)
        try:
            return await _PAGES[name](visit)
        except BadQuery as cause:
            return await page("bad_query", 400, visit=visit, cause=cause)

    async def calendar(request: web.Request) -> web.Response:
        turn = this_turn()
        owner = links.feed_owner(turn, request.match_info["rest"].removeprefix("/").removesuffix(".ics"))
        if owner is None:
            return await page("no_entry", 403, command="/calendar")
        return await feed.show(turn, engine.history, owner)

    return [web.get(links.DASHBOARD_PATH + "{rest:.*}", dashboard), web.get(links.FEED_PATH + "{rest:.*}", calendar)]
