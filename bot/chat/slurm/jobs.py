"""Someone's own jobs."""

from bot.chat.slurm.free import until
from bot.chat.slurm.voice import counted, name_of, unknown, wanted
from bot.chat.views import Block, Fact, Line
from bot.chat.wording.voice import Voice, and_more, gpus
from bot.core.slurm.hostlists import hostlist
from bot.core.slurm.records import Cluster, Job, QueuedJob
from bot.core.slurm.room import clusters_for
from bot.core.slurm.tracking import is_known
from bot.core.slurm.watches import watches_of

_MOST_JOBS = 12
_LONGEST_LIST = 120
_REASONS = {"Priority": "behind other jobs", "Resources": "next in line", "Dependency": "until another job ends"}


def jobs_of(voice: Voice, person: str, cluster: Cluster) -> tuple[list[Job], list[QueuedJob]]:
    """None while the cluster is unknown."""
    accounts = voice.turn.state.accounts_of(person) if is_known(voice.turn.state, cluster.login) else []
    return [j for j in cluster.running if j.account in accounts], [j for j in cluster.queued if j.account in accounts]


def mine(voice: Voice, person: str) -> list[Block | None]:
    blocks: list[Block | None] = []
    clusters = clusters_for(voice.turn, None)
    for cluster in clusters:
        running, queued = jobs_of(voice, person, cluster)
        most = max(1, _MOST_JOBS // len(clusters))
        rows = [*(_running(voice, job) for job in running[:most]), *(_queued(voice, job) for job in queued[:most])]
        if news := unknown(voice, cluster.login):
            blocks.append(Line(f"{name_of(voice, cluster.login)}: {news}, so I can't see your jobs there.", "quiet"))
        elif rows:
            blocks += [Line(name_of(voice, cluster.login), "heading")] * (
                len(clusters) > 1 or any(voice.turn.state.nodes)
            )
            blocks += *rows, and_more(len(running) + len(queued), len(rows)), near_the_cap(voice, person, cluster)
        if not news and (cluster.has_private_jobs or cluster.is_cut_short):
            blocks.append(Line("I can't see every job there. For all of yours: squeue --me", "quiet"))
    watches = [each for each in watches_of(voice.turn, person) if voice.turn.now < each.expires_at]
    return blocks + [Fact("Watching", f"for {wanted(w.wish)}, until {voice.at(w.expires_at)}") for w in watches]


def _running(voice: Voice, job: Job) -> Fact:
    counts = [count or 0 for _, count in job.shares]
    size = "GPUs" if 0 in counts else gpus(sum(counts))
    nodes = hostlist(node for node, _ in job.shares)
    where = nodes if len(nodes) <= _LONGEST_LIST else counted(len(counts), "node")
    return Fact(f"Job {job.id}", f"{size} on {where} · running for {voice.age(job.since)}{until(voice, job)}")


def _queued(voice: Voice, job: QueuedJob) -> Fact:
    parts = [
        gpus(job.gpus) + (f" ({job.gpu_type})" if job.gpu_type else "") + (f" × {job.tasks:,} tasks" * (job.tasks > 1)),
        "queued" + (f": {_REASONS.get(job.reason, job.reason)}" if job.reason else ""),
        f"expected {voice.at(job.starts_at)}" if job.starts_at else None,
    ]
    return Fact(f"Job {job.id}", " · ".join(filter(None, parts)))


def near_the_cap(voice: Voice, person: str, cluster: Cluster) -> Line | None:
    """Only jobs that have GPUs are seen."""
    cap = voice.turn.policy.slurm[cluster.login].max_jobs
    if cap is None:
        return None
    rule = f"{name_of(voice, cluster.login)} runs {counted(cap, 'job')} of yours at once"
    count = len(jobs_of(voice, person, cluster)[0])
    if count >= cap:
        return Line(f"{rule}, and you have {count} running, so another would wait for one to end.")
    return Line(f"{rule}; {count} with GPUs {'is' if count == 1 else 'are'} running." if count else f"{rule}.", "quiet")


def for_programs(voice: Voice, person: str) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for cluster in clusters_for(voice.turn, None):
        running, queued = jobs_of(voice, person, cluster)
        rows += ({"id": j.id, "login": cluster.login, "state": "running", "nodes": dict(j.shares)} for j in running)
        rows += ({"id": j.id, "login": cluster.login, "state": "pending", "gpus": j.gpus} for j in queued)
    return rows
