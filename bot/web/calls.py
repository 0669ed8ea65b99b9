"""POST /api/call: what someone typed on a node, relayed by its agent."""

from dataclasses import asdict, replace

from aiohttp import web
from pydantic import TypeAdapter

from bot.chat.call import Answer
from bot.chat.terminal import for_a_terminal
from bot.chat.text import as_reported
from bot.chat.views import view
from bot.engine.calls import answer_call
from bot.engine.engine import Engine
from bot.faults import refusal
from bot.web.agents import Limits, node_route
from bot.web.rates import Tally
from gpudibs_agent.calls import CALL_PATH, Call, Reply

# The agent holds each account to a tenth of this rate, so that none can use up its node's.
LIMITS = Limits(per_minute=60_000, at_once=256, most_bytes=128 * 1024, one_by_one=False)
GUESSES_BY_AN_ACCOUNT, GUESSES_ON_A_NODE = 10, 100


def call_route(engine: Engine) -> web.RouteDef:
    guesses = Tally(engine.clock)

    async def receive(node: str, call: Call) -> web.Response:
        if call.action in ("run", "poll", "finish") and not call.run:
            return refusal(400, "the call is malformed: run: is needed")
        call = replace(call, account=as_reported(call.account))
        answer = await (link(node, call) if call.action == "link" else answer_call(engine, node, call))
        return web.json_response(asdict(Reply(answer.kind, for_a_terminal(answer.view), answer.data or {})))

    async def link(node: str, call: Call) -> Answer:
        counts, account = guesses.this_minute(), f"{node} {call.account}"
        if counts[account] >= GUESSES_BY_AN_ACCOUNT or counts[node] >= GUESSES_ON_A_NODE:
            return Answer("refused", view("Too many wrong codes were tried here. Try yours again in a minute."))
        counts.update([account, node])  # ahead of the answer, so that guesses sent together all count
        answer = await answer_call(engine, node, call)
        if answer.kind == "linked":
            counts.subtract([account, node])
        return answer

    return node_route(engine, CALL_PATH, "call", TypeAdapter(Call), receive, LIMITS, is_typed=True)
