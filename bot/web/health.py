"""GET /healthz"""

from aiohttp import web

from bot.engine.health import Health

HEALTH_PATH = "/healthz"
INSTANCE_HEADER = "Gpudibs-Instance"


def health_route(health: Health) -> web.RouteDef:
    async def answer(request: web.Request) -> web.Response:
        headers = {INSTANCE_HEADER: health.instance, "Cache-Control": "no-store"}
        if ailments := await health.ailments():
            return web.json_response({"status": "stuck", "error": "; ".join(ailments)}, status=503, headers=headers)
        return web.json_response({"status": "ok"}, headers=headers)

    return web.get(HEALTH_PATH, answer)
