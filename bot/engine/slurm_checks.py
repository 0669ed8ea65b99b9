"""What `gpudibs doctor` says of each Slurm cluster."""

from collections.abc import Iterator

from bot.chat.text import printable
from bot.core.liveness import is_revoked
from bot.core.slurm.records import Cluster
from bot.core.slurm.room import partitions_named
from bot.core.slurm.tracking import is_known
from bot.core.state import Turn
from bot.engine.estimates import Estimates
from bot.engine.findings import Finding, doubtful, failed, fine, listed, skipped


def check_slurm(turn: Turn, estimates: Estimates, *, in_server: bool) -> Iterator[Finding]:
    state = turn.state
    if booked := [node.name for node in state.nodes_in_order() if turn.policy.is_slurms(node.name)]:
        fix = "End its reservations, watches and maintenance, then restart the server."
        yield doubtful("slurm", f"Slurm's by the settings, but still in use as the lab's own: {listed(booked)}", fix)
    for login in (login for login in turn.policy.slurm if login not in booked):
        agent = state.slurm_agents.get(login)
        if agent is None or is_revoked(agent):
            yield failed("slurm", f"{login} has no token", f"Run: gpudibs node {'rotate' if agent else 'add'} {login}")
        elif not in_server:
            yield skipped("slurm", "needs the server to be running")
        elif not is_known(state, login):
            cause = f"cannot read Slurm: {printable(agent.problem)}" if agent.problem else "is not reporting"
            yield failed("slurm", f"{login} {cause}", "Check its service, and run there: gpudibs-agent slurm --once")
        else:
            yield from _of_a_reading(turn, state.clusters[login], estimates)


def _of_a_reading(turn: Turn, cluster: Cluster, estimates: Estimates) -> Iterator[Finding]:
    login, table = cluster.login, f"[slurm.{cluster.login}]"
    if cluster.nodes:
        gpus = sum(len(node.seats) for node in cluster.nodes.values())
        yield fine("slurm", f"{login} reports {gpus} GPUs on {len(cluster.nodes)} nodes")
    else:
        yield failed("slurm", f"{login} reports no GPU node that the settings take", f"Check nodes in {table}")
    if cluster.contested:
        names = printable(listed(list(cluster.contested)))
        text = f"{login} also reports these, which are the lab's own or another cluster's: {names}"
        yield doubtful("slurm", text, f"Set nodes in {table} to just those that Slurm schedules")
    if missing := sorted(partitions_named(turn, login) - cluster.partitions.keys()):
        yield failed("slurm", f"{login} has no GPU partition called {listed(missing)}", f"Correct it in {table}")
    if cluster.has_private_jobs:
        text = f"Slurm may hide other people's jobs from the agent on {login}"
        yield doubtful("slurm", text, "If /mine misses jobs, have its account made a Slurm operator")
    if not estimates.is_listening(login):
        fix = "Check the agent's log, and that any proxy lets a request wait 20 s"
        yield doubtful("slurm", f"{login} is not taking questions, so /reserve gives no start estimates", fix)
