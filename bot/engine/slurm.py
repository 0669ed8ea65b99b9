"""Takes a login node's reports. Watches and idle GPUs are looked at then, since a report comes every 15 s."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from bot.chat.slurm import notices as wording
from bot.core.clock import DAY
from bot.core.slurm import idleness, watches
from bot.core.slurm.records import Cluster
from bot.core.slurm.tracking import note_allocations
from bot.engine.desk import Desk
from bot.engine.slurm_reading import cluster_in
from bot.engine.writer import Writer
from gpudibs_agent.slurm.report import SlurmReport

_IDLE_JOB_REMEMBERED = 60 * DAY
_BETWEEN_IDLE_MESSAGES = DAY


class SlurmReports:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._lulls: dict[str, list[idleness.Lull]] = {}

    async def take(self, login: str, report: SlurmReport) -> None:
        writer, cluster = self._writer, None
        if report.age_s is not None:
            # Of two clusters that have a node of one name, the first in the settings keeps it.
            logins = list(writer.policy.slurm)
            earlier = filter(None, map(writer.state.clusters.get, logins[: logins.index(login)]))
            taken = {node.name for node in writer.state.nodes}.union(*(each.nodes for each in earlier))
            patterns = writer.policy.slurm[login].nodes
            cluster = await asyncio.to_thread(cluster_in, report, login, writer.clock(), patterns, taken)
        await writer.write(lambda desk: self._decide(desk, login, cluster, _problem(report, writer.policy.stale_after)))

    def _decide(self, desk: Desk, login: str, cluster: Cluster | None, problem: str | None) -> None:
        turn, held = desk.turn, self._writer.state
        agent = turn.state.slurm_agents[login]
        if not agent.token_hash:  # revoked while its report was being read
            return
        lulls = self._lulls.pop(login, [])
        if cluster:
            held.clusters.put(cluster)  # straight into memory, as it is never stored
        if problem or cluster is None:
            turn.state.slurm_agents.put(replace(agent, problem=problem, unknown_since=agent.unknown_since or turn.now))
            return
        heard = replace(agent, heard_at=turn.now, unknown_since=None, problem=None, gpus=(), holdings=())
        (held if agent.known else turn.state).slurm_agents.put(heard)  # a heartbeat touches no table
        note_allocations(turn, cluster)
        for watch, advice in watches.serve(turn):
            desk.send("available", watch.person, wording.available(desk.voice, watch.wish, advice))
        self._lulls[login] = idleness.lulls(turn, cluster, lulls)
        for person, theirs in idleness.worth_telling(turn, self._lulls[login]).items():
            _tell_of_idle_gpus(desk, login, person, theirs)


def _problem(report: SlurmReport, stale_after: timedelta) -> str | None:
    if report.problem or report.age_s is None:
        return report.problem or "there has been no reading yet"
    is_old = report.age_s > 2 * report.interval_s + stale_after.total_seconds()
    return "Slurm is slow to answer, so the last reading is old" if is_old else None


def _tell_of_idle_gpus(desk: Desk, login: str, person: str, lulls: list[idleness.Lull]) -> None:
    """Once for a job. An array's tasks come one after another, so a person also hears at most once a day."""

    def marks(lull: idleness.Lull) -> list[str]:
        return [f"idle job {login} {job.partition('_')[0]}" for job in lull.jobs]

    untold = [lull for lull in lulls if not all(map(desk.mail.marks.get, marks(lull)))]
    if untold and desk.first_time(f"idle jobs of {person}", _BETWEEN_IDLE_MESSAGES):
        for mark in (mark for lull in untold for mark in marks(lull)):
            desk.first_time(mark, _IDLE_JOB_REMEMBERED)
        desk.send("allocated_idle", person, wording.idle(desk.voice, untold))
