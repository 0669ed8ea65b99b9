"""POST /api/slurm and /api/slurm/questions, for the agent on a login node."""

from dataclasses import asdict

from aiohttp import web
from pydantic import TypeAdapter

from bot.engine.engine import Engine
from bot.engine.slurm import SlurmReports
from bot.faults import refusal
from bot.web.agents import Limits, node_route
from bot.web.reports import not_for_slurm
from gpudibs_agent.slurm.questions import QUESTIONS_PATH, Poll
from gpudibs_agent.slurm.report import SLURM_REPORT_PATH, SlurmReport

MAX_GPUS = 100_000
REPORTS, POLLS = Limits(per_minute=600), Limits(per_minute=12_000, at_once=64, one_by_one=False)


def slurm_routes(engine: Engine) -> list[web.RouteDef]:
    reports = SlurmReports(engine)

    def objection(node: str) -> str | None:
        if node not in engine.policy.slurm:
            return not_for_slurm(node)
        return f"{node} is still booked as one of the lab's own nodes" if engine.state.nodes.get(node) else None

    async def receive(login: str, report: SlurmReport) -> web.Response:
        if sum(gpus.count for node in report.nodes for gpus in node.gpus) > MAX_GPUS:
            return refusal(400, f"the report is malformed: nodes: they have over {MAX_GPUS} GPUs")
        if any(not 0 <= number < MAX_GPUS for node in report.nodes for gpus in node.gpus for number in gpus.indices):
            return refusal(400, "the report is malformed: nodes: a GPU's index is out of range")
        await reports.take(login, report)
        return web.Response(status=204)

    async def poll(login: str, answers: Poll) -> web.Response:
        return web.json_response(asdict(await engine.estimates.poll(login, answers)))

    return [
        node_route(engine, SLURM_REPORT_PATH, "report", TypeAdapter(SlurmReport), receive, REPORTS, objection),
        node_route(engine, QUESTIONS_PATH, "poll", TypeAdapter(Poll), poll, POLLS, objection),
    ]
