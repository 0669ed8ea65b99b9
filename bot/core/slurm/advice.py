"""From a wish to the job that Slurm should be asked for: its partition, its shape, and what picks its GPUs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import Literal, NamedTuple

from bot.core.limits import limit_of, tier_for
from bot.core.policy import Submission
from bot.core.slurm.hardware import is_slice
from bot.core.slurm.hostlists import hostlist
from bot.core.slurm.records import Cluster, Partition, SlurmNode, Wish
from bot.core.slurm.room import Room, clusters_for, named_in, narrowed, open_partitions, rooms, rooms_on, whole
from bot.core.slurm.tracking import is_known, is_unread
from bot.core.state import Turn

_MOST_FEATURES = 4
# The most that the agent takes.
_LONGEST_LIST = 256
_LONGEST_JOB = timedelta(days=366)


class Route(NamedTuple):
    partition: Partition
    qos: str | None
    account: str | None


@dataclass(frozen=True)
class Advice:
    cluster: Cluster
    route: Route
    nodes: int
    gpus_per_node: int
    rooms: list[Room]  # where the job could land
    gpu_type: str | None = None
    constraint: str | None = None
    nodelist: str | None = None
    exclude: str | None = None

    @property
    def with_room(self) -> list[Room]:
        return [room for room in self.rooms if room.free >= self.gpus_per_node]

    @property
    def fits_now(self) -> bool:
        return len(self.with_room) >= self.nodes

    @property
    def can_start(self) -> bool:
        """Once other jobs end, with no wait for a repair."""
        return self.fits_now or sum(room.in_service >= self.gpus_per_node for room in self.rooms) >= self.nodes


@dataclass(frozen=True)
class Misfit:
    """Why Slurm would refuse the job or never start it, and the nearest that it would take."""

    why: Literal["unread", "no such gpus", "no partition", "too long", "shape", "cannot pick"]
    wishes: tuple[Wish, ...] = ()
    longest: timedelta | None = None
    widest: int = 0


def advise(turn: Turn, person: str, wish: Wish, length: timedelta) -> Advice | Misfit:
    """Of the routes that could take the job, the first that has room now, else that is in service, else the first."""
    clusters = [cluster for cluster in clusters_for(turn, wish.place) if cluster.nodes]
    clusters.sort(key=lambda cluster: not is_known(turn.state, cluster.login))
    suitable = [(cluster, rooms(turn, cluster, wish)) for cluster in clusters]
    if not (wish.hardware.gb and wish.gpus == 1):  # MIG slices only if asked for by size, or if there is nothing else
        entire = [(cluster, whole(turn, found)) for cluster, found in suitable]
        suitable = entire if any(found for _, found in entire) else suitable
    routes = [(c, *each) for c, found in suitable for each in _routes(turn, c, person, wish, length, found).items()]
    if not routes:
        if any(found for _, found in suitable):
            return Misfit("no partition")
        may_have = not clusters or any(is_unread(turn.state, each.login) for each in clusters_for(turn, wish.place))
        return Misfit("unread" if may_have else "no such gpus")
    later, too_short = [], []
    for cluster, route, found in routes:
        if advice := _by_route(turn, cluster, route, wish, found):
            limit = _LONGEST_JOB if route.partition.limit is None else route.partition.limit
            if length > limit:
                too_short.append(limit)
            elif advice.fits_now:
                return advice
            else:
                later.append(advice)
    if later:
        return max(later, key=lambda advice: advice.can_start)
    if too_short:
        return Misfit("too long", longest=max(too_short))
    sizes = [[room.gpus for room in found] for _, _, found in routes]
    if any(any(_shapes(wish, each)) for each in sizes):
        return Misfit("cannot pick")
    return Misfit("shape", _nearest(wish, sizes), widest=max(map(max, sizes)))


def _routes(
    turn: Turn, cluster: Cluster, person: str, wish: Wish, length: timedelta, found: list[Room]
) -> dict[Route, list[Room]]:
    alike = defaultdict(list)
    for room in found:
        alike[turn.policy.groups_of(room.node.name.lower()), room.node.partitions].append(room)
    routes: dict[Route, list[Room]] = defaultdict(list)
    rank: dict[Route, tuple[int, bool]] = {}
    partitions = open_partitions(turn, cluster)
    for (_, names), same in alike.items():
        node = same[0].node.name.lower()
        rules = _submission(turn, cluster, person, node)
        limit = limit_of(turn, person, node)
        is_burst = limit.gpus < wish.gpus * (wish.nodes or 1) <= limit.lasting(length)
        qos = (wish.preemptible and rules.preemptible_qos) or (is_burst and rules.burst_qos) or rules.qos
        for place, partition in _choices(rules, [partitions[n] for n in names if n in partitions], wish.preemptible):
            route = Route(partition, qos, rules.account)
            routes[route] += same
            rank[route] = place, not partition.default
    return {route: routes[route] for route in sorted(routes, key=rank.__getitem__)}


def _choices(rules: Submission, partitions: list[Partition], preemptible: bool) -> list[tuple[int, Partition]]:
    """With their places in the settings' order."""
    by_partition = preemptible and bool(rules.preemptible_partition or not rules.preemptible_qos)
    if named := named_in(rules.preemptible_partition if by_partition else rules.partition):
        return [(named.index(each.name), each) for each in partitions if each.name in named]
    risky = named_in(rules.preemptible_partition)
    usual = (each for each in partitions if not each.restricted)
    # A default partition may be preemptible too, and is still where jobs go.
    return [
        (0, each)
        for each in usual
        if (each.preemptible or each.name in risky) == by_partition or (each.default and not by_partition)
    ]


def _submission(turn: Turn, cluster: Cluster, person: str, node: str) -> Submission:
    """The person's tier outranks the node's groups, and those the cluster."""
    rules, tier = turn.policy.slurm[cluster.login], tier_for(turn, person, node)
    tables = [table for name, table in rules.tiers.items() if turn.policy.tiers[name] is tier]
    tables += *(rules.groups[name] for name in turn.policy.groups_of(node) if name in rules.groups), rules
    names = (key.name for key in fields(Submission))
    return Submission(*(next(filter(None, (getattr(table, name) for table in tables)), None) for name in names))


def _shapes(wish: Wish, sizes: Collection[int]) -> Iterator[tuple[int, int]]:
    """Nodes, and GPUs on each. Slurm gives every node as many, and a job is not spread thinner than half a node."""
    widest = max(sizes, default=0)
    spread = (each for each in range(widest, 0, -1) if 2 * each >= widest and wish.gpus % each == 0)
    for each in [wish.gpus] if wish.nodes or wish.gpus <= widest else spread:
        nodes = wish.nodes or wish.gpus // each
        if sum(size >= each for size in sizes) >= nodes:
            yield nodes, each


def _nearest(wish: Wish, by_route: list[list[int]]) -> tuple[Wish, ...]:
    """Whole nodes: just more than was asked for, and just less."""
    wanted = wish.gpus * (wish.nodes or 1)
    shapes = {
        (min(max(1, nodes), sum(size >= each for size in sizes)), each)
        for sizes in by_route
        for each in set(sizes)
        for nodes in ([wish.nodes] if wish.nodes else [wanted // each, -(-wanted // each)])
    }
    best = sorted(shapes, key=lambda shape: (abs(shape[0] * shape[1] - wanted), shape[0]))[:2]
    best = best[:1] + [(nodes, each) for nodes, each in best[1:] if 2 * nodes * each >= wanted]
    return tuple(replace(wish, gpus=each, nodes=nodes if nodes > 1 else None) for nodes, each in best)


def _by_route(turn: Turn, cluster: Cluster, route: Route, wish: Wish, found: list[Room]) -> Advice | None:
    """Of the ways to pick the right GPUs, one in service that leaves Slurm the most nodes, and then the plainest."""
    members = [node for node in (*cluster.nodes.values(), *cluster.others) if route.partition.name in node.partitions]
    kinds = None, *dict.fromkeys(kind for room in found for kind in room.types if kind)
    matching = list(rooms_on(turn, members, wish, ()))
    suited = {r.node.name: set(r.types) for r in (matching if any(map(is_slice, kinds)) else whole(turn, matching))}
    first = None
    for nodes, each in _shapes(wish, [room.gpus for room in found]):
        options = []
        for kind in kinds:
            reach = [node for node in members if (node.installed.get(kind, 0) if kind else len(node.seats)) >= each]
            right = {
                node.name for node in reach if suited.get(node.name, set()) >= {*([kind] if kind else node.installed)}
            }
            good = [narrowed(turn, room, kind) if kind else room for room in found if room.node.name in right]
            advice = Advice(cluster, route, nodes, each, good, kind)
            if wish.place in cluster.nodes:
                options.append(replace(advice, nodelist=found[0].node.name))
            else:
                options += _keeping_off(advice, [node for node in reach if node.name not in right])
        if options := [option for option in options if len(option.rooms) >= nodes]:
            best = max(options, key=lambda way: (way.can_start, len(way.rooms), not way.exclude, not way.constraint))
            if best.can_start:
                return best
            first = first or best
    return first


def _keeping_off(advice: Advice, wrong: list[SlurmNode]) -> Iterator[Advice]:
    """The ways to keep the job off nodes on which it could get other GPUs than were asked for."""
    if not wrong:
        yield advice
        return
    taboo = {feature for node in wrong for feature in node.features}
    chosen: list[str] = []
    left = advice.rooms
    while len(chosen) < _MOST_FEATURES:
        counts = Counter(feature for room in left for feature in room.node.features if feature not in taboo)
        if not counts:
            break
        chosen.append(counts.most_common(1)[0][0])
        left = [room for room in left if chosen[-1] not in room.node.features]
    if chosen:
        covered = [room for room in advice.rooms if any(feature in chosen for feature in room.node.features)]
        yield replace(advice, rooms=covered, constraint="|".join(chosen))
    if left and len(names := hostlist(node.name for node in wrong)) <= _LONGEST_LIST:
        yield replace(advice, exclude=names)
