"""Reads /free, /reserve and /watch where Slurm's nodes can be named, and says whose nodes are meant."""

import re
from dataclasses import dataclass, replace

from bot.chat.arguments import Arguments
from bot.chat.call import Call
from bot.chat.filters import Cluster, with_nodes_first
from bot.chat.grammar import MOST_CHARS, normal, spelled_out
from bot.chat.notes import split_note
from bot.chat.text import Misread
from bot.chat.words import NodeNames
from bot.core.matching import most_of_one_model
from bot.core.reservation import Request
from bot.core.slurm.hardware import spec_on
from bot.core.slurm.records import Wish
from bot.core.slurm.room import clusters_for, rooms
from bot.core.slurm.tracking import is_unread
from bot.core.state import Turn

_MAY_HAVE_WORDS = re.compile("node|pre-?empt|slurm|sbatch", re.IGNORECASE)
_WORDS = re.compile(
    r"(?<![\w.:-])(?<!group )(?:(?:(?P<lead>on each of|on|over|across) )?(?P<nodes>[1-9]\d{0,3})[ -]?nodes?"
    r"(?: (?:with|of|x|×)(?= ))?|(?P<preemptible>pre-?empt[ia]ble)"
    r"|(?:(?:on|via|with|in) )?(?:slurm|sbatch))(?![\w-]|\.\w)"
)
_EACH = re.compile(r" ?(?:\b(?:(?:on )?each|per)(?: node)?|/ ?node)\b")
_NOTE = re.compile(r"""["“„]|(?:^| )(?:['‘]|for (?!\d))""")


@dataclass(frozen=True)
class Asked:
    wish: Wish
    request: Request | None
    is_for_own_node: bool
    is_for_slurm: bool
    own_could_serve: bool


class _Arguments(Arguments):
    def node_names(self) -> NodeNames:
        return NodeNames([*_places(self.turn), *(node.name for node in self.turn.state.nodes)])

    def _cluster(self) -> Cluster:
        turn, own = self.turn, super()._cluster()

        def has_model(name: str) -> bool:
            nodes = (node for cluster in turn.state.clusters for node in cluster.nodes.values())
            return own.has_model(name) or any(spec_on(turn, n, k).model == name for n in nodes for k in n.installed)

        return replace(own, has_model=has_model)

    def without_note(self) -> str:
        text = spelled_out(split_note(self.verb, self.text, self.node_names(), self._is_understood)[0])
        return text if len(text) > MOST_CHARS else with_nodes_first(self.verb, text, self._cluster())


def _places(turn: Turn) -> list[str]:
    return [*turn.policy.slurm, *(name for cluster in turn.state.clusters for name in cluster.nodes)]


def place_named(call: Call) -> str | None:
    """The first node that is named before any note, if it is Slurm's."""
    own = call.turn.state.nodes
    places = NodeNames([*_places(call.turn), *(node.name for node in own)])
    words = _NOTE.split(normal(call.args.text))[0].replace(",", " ").split()
    place = next(filter(None, map(places.named, words)), None)
    return None if place is None or own.get(place) else place


def asked_in(call: Call) -> Asked:
    turn, args = call.turn, _Arguments(call.turn, call.args.zone, call.args.verb, call.args.text)
    text = args.without_note() if _MAY_HAVE_WORDS.search(args.text) else ""
    said = list(_WORDS.finditer(text))
    try:
        wish, request = _wish(replace(args, text=_without_them(text)) if said else args)
    except Misread as misread:
        # A corrected command keeps the words that were taken out.
        words = " ".join([*(each[0] for each in said), *["each"] * bool(said and _EACH.search(text))])
        fixes = (fix.replace(f"/{args.verb}", f"/{args.verb} {words}", 1) for fix in misread.fixes)
        raise misread.with_fixes(" ".join(fix.split()) for fix in fixes) from None
    wish = replace(wish, preemptible=any(each["preemptible"] for each in said))
    if counts := [each for each in said if each["nodes"]]:
        wish = _over_nodes(args.verb, text, wish, counts)
    if wish.place and turn.state.nodes.get(wish.place):
        if said:
            raise Misread(
                f"{wish.place} is the lab's own node, where Slurm has no say.", [f"/{args.verb} {_without_them(text)}"]
            )
        return Asked(wish, request, True, False, True)
    sizes = [(most_of_one_model(turn, node, wish.hardware, turn.retired(node)), node) for node in turn.state.nodes]
    most = max((size - turn.spare_on(node) * (args.verb == "watch") for size, node in sizes), default=0)
    is_for_slurm = bool(said or wish.place or not sizes)
    if not is_for_slurm and wish.hardware and not any(size for size, _ in sizes):
        is_for_slurm = any(is_unread(turn.state, c.login) or rooms(turn, c, wish) for c in clusters_for(turn, None))
    is_too_long = request is not None and request.length > turn.policy.max_length
    could_serve = (most >= wish.gpus and not is_too_long) or (args.verb == "free" and not wish.hardware)
    return Asked(wish, request, False, is_for_slurm, could_serve)


def _without_them(text: str) -> str:
    return " ".join(_EACH.sub(" ", _WORDS.sub(" ", text)).strip(" ,").split())


def _wish(args: Arguments) -> tuple[Wish, Request | None]:
    if args.verb == "reserve":
        request = args.request()
        return Wish(request.gpus, None, request.node, request.wanted), request
    gpus, node, wanted = args.wanted() if args.verb == "watch" else (1, *args.node_and_filter())
    return Wish(gpus, None, node, wanted), None


def _over_nodes(verb: str, text: str, wish: Wish, counts: list[re.Match[str]]) -> Wish:
    """As in Slurm, "2 nodes 4 gpus" is 4 on each. "8 gpus over 2 nodes" is too."""
    if len(counts) > 1:
        raise Misread(f"That has both “{counts[0][0]}” and “{counts[1][0]}”. Which is meant?")
    nodes, lead = int(counts[0]["nodes"]), None if _EACH.search(text) else counts[0]["lead"]
    divides = wish.gpus % nodes == 0
    if nodes > 1 and ((lead == "on" and divides) or (lead in ("over", "across") and not divides)):
        leads = ["on each of", *["over"] * divides]
        fixes = (f"/{verb} {text.replace(counts[0][0], f'{each} {nodes} nodes')}" for each in leads)
        cause = "Is that on each node, or in all?" if divides else "Slurm gives each node of a job as many GPUs."
        raise Misread(cause, fixes)
    return replace(wish, nodes=nodes, gpus=wish.gpus // nodes if lead in ("over", "across") else wish.gpus)
