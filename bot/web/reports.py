"""POST /api/report: an agent's snapshot of its node."""

from datetime import datetime, timedelta

from aiohttp import web
from pydantic import TypeAdapter

from bot.core.node import Node
from bot.engine.engine import Engine
from bot.faults import refusal
from bot.web.agents import Limits, node_route
from gpudibs_agent.report import MAX_TEXT, REPORT_PATH, Report

# Twice what an agent can send at its shortest interval, and room for 256 processes on each of 64 GPUs.
LIMITS = Limits(per_minute=12_000, most_bytes=4 * 1024 * 1024)
_STRAGGLERS_FOR = timedelta(seconds=15)
MAX_HOLDINGS = 2048  # each is judged and stored, so they cost far more than processes do


def report_route(engine: Engine, *, steady: bool = False) -> web.RouteDef:
    newest: dict[str, tuple[str | None, int]] = {}
    replaced: dict[str, tuple[str | None, datetime]] = {}  # the series of the agent that ran before

    async def receive(node: str, report: Report) -> web.Response:
        if len({gpu.index for gpu in report.gpus}) < len(report.gpus):
            return refusal(400, "the report is malformed: gpus: two have the same index")
        if any(len(doubt) > MAX_TEXT for doubt in report.doubts):
            return refusal(400, f"the report is malformed: doubts: one has over {MAX_TEXT} characters")
        if _holdings(engine.state.nodes.get(node), report) > MAX_HOLDINGS:
            return refusal(
                400, f"the report is too large: over {MAX_HOLDINGS} pairs of a GPU and an account in a minute"
            )
        now, (series, number) = engine.clock(), newest.get(node, (None, 0))
        before, until = replaced.get(node, (None, now))
        is_stale = report.number < number if report.series == series else report.series == before and now < until
        if report.series is None or not is_stale:
            if report.series != series:
                replaced[node] = series, now + _STRAGGLERS_FOR
            newest[node] = report.series, report.number
            await engine.report(node, report, steady=steady)
        return web.Response(status=204)

    def objection(node: str) -> str | None:
        is_login = node in engine.policy.slurm and engine.state.slurm_agents.get(node)
        return f"{node} is a login node in the bot's settings, so run: gpudibs-agent slurm" if is_login else None

    return node_route(engine, REPORT_PATH, "report", TypeAdapter(Report), receive, LIMITS, objection)


def _holdings(node: Node | None, report: Report) -> int:
    """Those that have ended are kept for a minute, so they must not pile up either."""
    reported = {(gpu.index, process.user) for gpu in report.gpus for process in gpu.processes}
    holdings = node.holdings if node else ()
    return max(len(reported), sum(held.left_at is not None for held in holdings))


def not_for_slurm(node: str) -> str:
    return f"{node} may not speak for Slurm; the bot's settings need a table [slurm.{node}]"


def no_slurm_route(engine: Engine) -> web.RouteDef:
    """In a lab that has no Slurm in its settings, so that a login node's agent can say what is missing."""

    async def receive(node: str, body: object) -> web.Response:
        return refusal(403, not_for_slurm(node))

    return node_route(engine, "/api/slurm{rest:.*}", "report", TypeAdapter(object), receive, LIMITS)
