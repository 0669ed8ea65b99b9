"""The dashboard's routes. A link's token is a step of the path, so pages refer to each other without naming it."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from bot.chat import links
from bot.core.state import Turn
from bot.engine.engine import Engine
from bot.web.dashboard import export, feed, history, now, week
from bot.web.dashboard.responses import no_entry, page
from bot.web.dashboard.visit import BadQuery, Visit
from bot.web.rates import Gate

_PAGES: dict[str, Callable[[Visit], Awaitable[web.Response]]] = {
    "now": now.show,
    "week": week.show,
    "history": history.show,
    "usage.csv": export.usage,
}


def dashboard_routes(engine: Engine) -> list[web.RouteDef]:
    # By person, since anyone can ask for more links. An open page asks 20 times a minute.
    gate = Gate(engine.clock, "requests for pages", per_minute=600, at_once=32)

    def this_turn() -> Turn:
        return Turn(engine.policy, engine.state, engine.clock())

    async def dashboard(request: web.Request) -> web.Response:
        token, _, name = request.match_info["rest"].removeprefix("/").partition("/")
        viewer = links.viewer_of(this_turn(), token)
        if viewer is None or name not in _PAGES:
            return no_entry("/dashboard")
        with gate.admit(viewer.person.id) as their_turn:
            async with their_turn:
                visit = Visit(engine, this_turn(), viewer, request.query)
                try:
                    return await _PAGES[name](visit)
                except BadQuery as cause:
                    return await page("bad_query", 400, visit=visit, cause=cause)

    async def calendar(request: web.Request) -> web.Response:
        owner = links.feed_owner(this_turn(), request.match_info["rest"].removeprefix("/").removesuffix(".ics"))
        if owner is None:
            return no_entry("/calendar")
        with gate.admit(owner.id) as their_turn:
            async with their_turn:
                return await feed.show(this_turn(), engine.history, owner)

    return [web.get(links.DASHBOARD_PATH + "{rest:.*}", dashboard), web.get(links.FEED_PATH + "{rest:.*}", calendar)]
