"""The dashboard's routes."""

from aiohttp import web

from bot.engine.engine import Engine


def dashboard_routes(engine: Engine) -> list[web.RouteDef]:
    return []
