"""POST /api/report: an agent's snapshot of its node."""

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from bot.engine.engine import Engine
from bot.engine.nodes import node_with_token
from bot.faults import first_fault, refusal
from bot.web.server import bearer_token
from gpudibs_agent.report import REPORT_PATH, Report

_REPORT = TypeAdapter(Report)


def report_route(engine: Engine, *, steady: bool = False) -> web.RouteDef:
    async def receive(request: web.Request) -> web.Response:
        node = node_with_token(engine.state, bearer_token(request))
        if node is None:
            return refusal(401, "the token is not that of any node; `gpudibs node add` issues one")
        try:
            report = _REPORT.validate_json(await request.read(), strict=True)
        except ValidationError as error:
            return refusal(400, f"the report is malformed: {first_fault(error)}")
        if len({gpu.index for gpu in report.gpus}) < len(report.gpus):
            return refusal(400, "the report is malformed: gpus: two have the same index")
        await engine.report(node, report, steady=steady)
        return web.Response(status=204)

    return web.post(REPORT_PATH, receive)
