"""Watches on Slurm's nodes, idle jobs, and what does not apply there."""

from bot.chat.slurm.voice import first_few, queue, roomiest, typed, wanted
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more, gpus
from bot.chat.wording.watches import UNWATCH
from bot.core.slurm.advice import Advice
from bot.core.slurm.idleness import Lull
from bot.core.slurm.records import SlurmWatch, Wish

RULES = Line("On Slurm's nodes only Slurm's own limits apply. I book nothing there: /reserve gives an sbatch line.")
HELP = (
    Line("To get an sbatch line for Slurm's nodes", "heading"),
    Line("/reserve 2 gpus 6h slurm\n/reserve 2 nodes 4 gpus 12h\n/reserve 1 gpu 2d preemptible", "code"),
)


def watching(voice: Voice, watch: SlurmWatch) -> View:
    return view(
        f"Watching for {wanted(watch.wish)}",
        f"I'll send you one message when Slurm has room, up to {voice.at(watch.expires_at)}.",
        Line("Queued jobs come first, so a batch job starts sooner if you submit it now.", "quiet"),
        UNWATCH,
        tone="good",
    )


def available(voice: Voice, wish: Wish, advice: Advice) -> View:
    return view(
        f"Slurm has room for {wanted(wish)}",
        Fact("Available", roomiest(advice.with_room)),
        queue(advice.cluster, advice.rooms),
        Line("Nothing is held for you.", "quiet"),
        Button("Get an sbatch line", f"/reserve {typed(voice, wish)}", asks="For how long? Such as 6h"),
        tone="good",
    )


def idle(voice: Voice, lulls: list[Lull]) -> View:
    rows = [
        Fact(
            lull.node,
            f"{lull.idle} of your {gpus(lull.gpus)} idle since {voice.at(lull.since)} · job {first_few(lull.jobs)}",
        )
        for lull in lulls
    ]
    return view(
        "Do you still need the GPUs that Slurm gave you?",
        *rows[:MOST_ROWS],
        and_more(len(rows)),
        "Nobody else can use them while the job runs. If it is forgotten, scancel ends it.",
        Line("If you do need them, just carry on. I won't ask again about this job.", "quiet"),
    )


def not_booked_here(node: str | None) -> View:
    return view(
        f"Slurm schedules {node or 'these nodes'}, so I keep no reservations or maintenance there.",
        Button("See what is free", f"/free {node or ''}".strip()),
        Button("See my jobs", "/mine"),
    )


def use_slurm() -> View:
    return view(
        "Slurm gives out the GPUs here, so run the job with sbatch or srun.",
        Button("Get an sbatch line", "/reserve 1 gpu 1h slurm"),
        tone="warning",
    )
