"""Waiting for room on Slurm's nodes. Nothing can be held there, so every watcher hears at once."""

from collections.abc import Iterator

from bot.core.clock import HOUR
from bot.core.slurm.advice import Advice, Misfit, advise
from bot.core.slurm.records import SlurmWatch, Wish
from bot.core.slurm.room import clusters_for, rooms
from bot.core.state import Turn
from bot.core.watches import WATCH_LASTS

MOST_WATCHES = 5
_USUAL_JOB = 2 * HOUR  # so that GPUs that are held back for short jobs do not count


def outlook(turn: Turn, person: str, wish: Wish) -> Advice | Misfit:
    found = advise(turn, person, wish, _USUAL_JOB)
    return advise(turn, person, wish, found.longest) if isinstance(found, Misfit) and found.longest else found


def watch(turn: Turn, person: str, wish: Wish) -> SlurmWatch:
    """It replaces the person's watch for the same GPUs, or else their oldest if they have too many."""
    same = [w for w in watches_of(turn, person) if (w.wish.place, w.wish.hardware) == (wish.place, wish.hardware)]
    if dropped := same or watches_of(turn, person)[: 1 - MOST_WATCHES]:
        turn.state.slurm_watches.remove(dropped[0].key)
    key = next(key for n in range(MOST_WATCHES + 1) if not turn.state.slurm_watches.get(key := f"{person} {n}"))
    return turn.state.slurm_watches.put(SlurmWatch(key, person, wish, turn.now + WATCH_LASTS))


def watches_of(turn: Turn, person: str) -> list[SlurmWatch]:
    return sorted(turn.state.slurm_watches.tagged(person), key=lambda each: each.expires_at)


def unwatch(turn: Turn, person: str) -> bool:
    own = watches_of(turn, person)
    for each in own:
        turn.state.slurm_watches.remove(each.key)
    return bool(own)


def serve(turn: Turn) -> Iterator[tuple[SlurmWatch, Advice]]:
    """Ends the watches that have run out, and those that are met, which it yields."""
    looks: dict[tuple[Wish, str | None], Advice | Misfit | None] = {}
    has_tiers = any(rules.tiers for rules in turn.policy.slurm.values())
    for each in turn.state.slurm_watches:
        if each.expires_at <= turn.now:
            turn.state.slurm_watches.remove(each.key)
            continue
        alike = each.wish, each.person if has_tiers else None
        if alike not in looks:
            looks[alike] = outlook(turn, each.person, each.wish) if _may_fit(turn, each.wish) else None
        if isinstance(found := looks[alike], Advice) and found.fits_now:
            turn.state.slurm_watches.remove(each.key)
            yield each, found


def _may_fit(turn: Turn, wish: Wish) -> bool:
    """A quick look, which spares a busy cluster the full one."""
    found = [room for cluster in clusters_for(turn, wish.place) for room in rooms(turn, cluster, wish, with_room=True)]
    enough = (r.free for r in found if r.free >= (wish.gpus if wish.nodes or wish.gpus <= r.gpus else r.gpus / 2))
    return sum(enough) >= wish.gpus * (wish.nodes or 1)
