"""POST /api/call: what someone typed on a node, relayed by its agent."""

from dataclasses import asdict

from aiohttp import web
from pydantic import TypeAdapter

from bot.chat.terminal import for_a_terminal
from bot.engine.calls import answer_call
from bot.engine.engine import Engine
from bot.faults import refusal
from bot.web.server import node_route
from gpudibs_agent.calls import CALL_PATH, Call, Reply


def call_route(engine: Engine) -> web.RouteDef:
    async def receive(node: str, call: Call) -> web.Response:
        if call.action in ("run", "poll", "finish") and not call.run:
            return refusal(400, "the call is malformed: run: is needed")
        answer = await answer_call(engine, node, call)
        return web.json_response(asdict(Reply(answer.kind, for_a_terminal(answer.view), answer.data or {})))

    return node_route(engine, CALL_PATH, "call", TypeAdapter(Call), receive)
