"""Takes the words that say which GPUs will do out of a command, wherever they stand."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bot.chat.filter_words import END, GAP, PART, START, group_patterns, refuse_a_changed_sense
from bot.chat.numbers import in_digits
from bot.chat.phrase import BEFORE_A_TIME, is_number, span
from bot.chat.text import Misread, quoted
from bot.chat.tokens import scan
from bot.chat.words import NodeNames
from bot.core.filters import Filter
from bot.core.hardware import model_named, of_generation

_SEVERAL = rf"(?<!{GAP}){GAP}++(?:[ ,]*+(?:or|nor|and|but|[/|&])? ?{GAP}++)*+"  # possessive, or it is exponential
_NODES = re.compile(rf"(?:{START}(?P<count>\d{{1,4}})x? ?)?(?P<filter>{_SEVERAL}) nodes?{END}")
_UNKNOWN_GROUP = re.compile(rf"{START}group (\w[\w.-]*)")
_OR = re.compile(r",? ?(?:n?or|[/|])")
_A_RANGE = re.compile(r"\b\d+(?:(?: ?gi?b?)? ?(?:-|to)| ?(?:or|/)) ?$|between (?:\d+ ?g?b? and )?$")
_MAY_BE_A_TIME = re.compile(r"(?:[01]\d|2[0-3])[0-5]\d")
_MAY_BE_A_COUNT = 8


@dataclass(frozen=True)
class Cluster:
    """What the words may refer to."""

    nodes: NodeNames
    groups: Iterable[str]
    has_model: Callable[[str], bool]


def take_filter(verb: str, text: str, cluster: Cluster) -> tuple[Filter, str]:
    """The filter, and the rest of the text. "4 a100s" leaves "4 gpus"."""
    wanted, rest = _read(verb, text, cluster)
    if not wanted:
        return wanted, text
    if counted := next((found for found in _NODES.finditer(rest) if _counts_nodes(found)), None):
        words = quoted(text[counted.start() : counted.end()])
        raise Misread(f"{words} counts nodes, and I count GPUs on one node.", [f"/free {wanted.typed}"])
    return wanted, _counted(re.sub(rf"{_SEVERAL}(?: nodes?{END})?", GAP, rest))


def with_nodes_first(verb: str, text: str, cluster: Cluster) -> str:
    """So that "2 a100 nodes" becomes "2 nodes a100", and "cuda 12 nodes" counts none."""
    for found in reversed(list(_NODES.finditer(_read(verb, text, cluster)[1]))):
        start, end = found.span("filter")
        head = f"{text[: found.start()]}{found['count']} nodes " if _counts_nodes(found) else text[:start]
        text = head + text[start:end] + text[found.end() :]
    return text


def _counts_nodes(found: re.Match[str]) -> bool:
    return bool(found["count"]) and _ends_in_a_count(found.string[: found.end("count")])


def _read(verb: str, text: str, cluster: Cluster) -> tuple[Filter, str]:
    """The filter, and the text with gaps where it stood."""
    names = {spelling: name for name in cluster.groups for spelling in (name.lower(), in_digits(name.lower()))}
    *said, unsaid = group_patterns(names)
    wanted, rest, groups = Filter(), text, list[str]()
    for pattern in said:  # first, since a group may be named after its GPUs
        groups += (names[found["words"]] for found in pattern.finditer(rest))
        rest = pattern.sub(lambda found: GAP * len(found[0]), rest)
    if unknown := _UNKNOWN_GROUP.search(rest):
        fixes = (f"/{verb} {text.replace(unknown[0], f'group {name.lower()}')}" for name in cluster.groups)
        raise Misread(f"There is no group called {quoted(unknown[1])}.", fixes)
    parts = [found for found in PART.finditer(rest) if not _is_something_else(verb, found, cluster.nodes)]
    for found in parts:
        rest = _blanked(rest, found)
    for found in unsaid.finditer(rest):
        if _is_free(found, cluster.nodes):
            groups.append(names[found["words"]])
            rest = _blanked(rest, found)
    refuse_a_changed_sense(rest, cluster.nodes, [found.span() for found in parts if found["no"]])
    if len(groups := list(dict.fromkeys(groups))) > 1:
        raise Misread(f"That has both {quoted(groups[0])} and {quoted(groups[1])}. Which is meant?")
    is_out = False
    for previous, found in zip([None, *parts], parts, strict=False):
        joint = text[previous.end() : found.start()].strip() if previous else ""
        is_out = bool(found["no"]) or bool(is_out and previous and _is_also_out(verb, text, previous, joint, found))
        wanted = _with(verb, text, wanted, found, cluster, is_out=is_out, is_a_choice=bool(_OR.fullmatch(joint)))
    _refuse_unlike_choices(rest, parts, wanted)
    return replace(wanted, group=next(iter(groups), None)), rest


def _blanked(text: str, found: re.Match[str]) -> str:
    return text[: found.start()] + GAP * len(found[0]) + text[found.end() :]


def _is_free(found: re.Match[str], nodes: NodeNames) -> bool:
    """A node's name wins, and so does any word of the grammar."""
    start = found.start("words")
    token = next(token for token in scan(found.string) if span(token)[1] > start)
    return token.type == "WORD" and not _names_a_node(found, nodes)


def _names_a_node(found: re.Match[str], nodes: NodeNames) -> bool:
    number = next(scan(found.string[found.end("words") :]), None)
    return bool(nodes.named(found["words"]) or (number and is_number(number) and nodes.named(found["words"] + number)))


def _is_something_else(verb: str, found: re.Match[str], nodes: NodeNames) -> bool:
    """Such as the length "2 h20", or "1080 minutes", or the time 1650."""
    start, end = found.span("words")
    tokens = list(scan(found.string))
    has_its_length = verb != "reserve" or sum(token.type == "LENGTH" for token in tokens) > 1
    for token in tokens:
        if has_its_length and found["plural"] and span(token) == (start, end):  # "2080s" is no number of seconds
            continue
        is_a_count = token.type == "COUNT" and (span(token)[0] < start or found["gb"])  # but "3090 gpus" is none
        if (is_a_count or token.type in ("LENGTH", "DATE")) and span(token)[0] < end and start < span(token)[1]:
            return True
    has_its_node = any(token.type == "WORD" and span(token)[1] <= start and nodes.named(token) for token in tokens)
    return (_names_a_node(found, nodes) and not has_its_node) or bool(_MAY_BE_A_TIME.fullmatch(found["words"]))


def _is_a_kind(found: re.Match[str]) -> bool:
    return bool(found["model"] or found["generation"])


def _is_also_out(verb: str, text: str, previous: re.Match[str], joint: str, found: re.Match[str]) -> bool:
    """Whether the "not" before one kind reaches the next."""
    if not _is_a_kind(found) or ((previous["no"] or "").startswith("!") and joint in ("", ",")):
        return False
    if joint in ("", ","):
        head, tail = text[: previous.end()], text[found.start() :]
        fixes = (f"/{verb} {head} {word} {tail}" for word in ("nor", "but"))
        raise Misread(f"Is {quoted(found['words'])} left out too, or wanted?", fixes)
    return bool(_OR.fullmatch(joint)) or joint.lstrip(", ") in ("and", "&")


def _refuse_unlike_choices(rest: str, parts: list[re.Match[str]], wanted: Filter) -> None:
    """A filter cannot say "a100 or 80gb", since all of its parts must hold."""
    ending, starting = {found.end(): found for found in parts}, {found.start(): found for found in parts}
    is_unlike = len(wanted.kinds) > 1 and any(found["size"] for found in parts)
    for choice in re.finditer(rf"(?<={GAP}) ?{_OR.pattern} ?(?={GAP})", rest):
        left, right = ending.get(choice.start()), starting.get(choice.end())
        are_kinds = left and right and _is_a_kind(left) and _is_a_kind(right) and (left["no"] or not right["no"])
        is_unlike |= not (are_kinds or (left and right and left["gb"] and right["gb"]))
    if is_unlike:
        raise Misread("I can take a choice of models, or of sizes, but not a mix of choices. Ask for one.", ["/free"])


def _with(
    verb: str, text: str, wanted: Filter, found: re.Match[str], cluster: Cluster, *, is_out: bool, is_a_choice: bool
) -> Filter:
    if found["cuda"]:
        if wanted.cuda not in (None, found["cuda"]):
            raise Misread(f"That has both CUDA {wanted.cuda} and CUDA {found['cuda']}. Which is meant?")
        return replace(wanted, cuda=found["cuda"])
    if found["gb"] or found["size"]:
        size = _size(verb, text, found, is_out=is_out)
        if wanted.gb not in (None, size) and not is_a_choice:
            raise Misread(f"That has both {wanted.gb} GB and {size} GB. Which is the least that will do?")
        wanted = replace(wanted, gb=min(size, wanted.gb or size) or None)
    if found["gb"]:
        return wanted
    kind = _kind(verb, text, found, cluster, is_out=is_out)
    if is_out:
        return replace(wanted, without=tuple(dict.fromkeys((*wanted.without, kind))))
    return replace(wanted, kinds=tuple(dict.fromkeys((*wanted.kinds, kind))))


def _size(verb: str, text: str, found: re.Match[str], *, is_out: bool) -> int:
    head, tail = text[: found.start()], text[found.end() :]
    if is_out or (found["gb"] and _A_RANGE.search(head)):
        raise Misread("I can look for a least size, such as 32gb, but not for a range or to leave one out.", ["/free"])
    if re.match(r" (?:of )?(?:(?:host|cpu|system) \w|ram\b|disk\b)", tail):
        raise Misread("I can choose by a GPU's memory, such as 32gb, but not by its node's.", ["/free"])
    if found["unit"] == "g" and int(found["gb"]) <= _MAY_BE_A_COUNT:
        fixes = (f"/{verb} {head}{found['gb']}{unit}{tail}" for unit in (" gpus", "gb"))
        raise Misread(f"Is {quoted(found['words'])} a number of GPUs, or their memory?", fixes)
    return int(found["gb"] or found["size"]) + bool(found["above"])


def _kind(verb: str, text: str, found: re.Match[str], cluster: Cluster, *, is_out: bool) -> str:
    """A generation beside a model says which of that name is meant."""
    part = next((part for part in ("generation", "before", "after") if found[part]), None)
    generation = found[part].split()[0].replace("lovelace", "ada").title() if part else ""
    if (model := model_named(found["model"] or "")) is None:
        return generation
    if model in ("V100S", "L40S") and not cluster.has_model(model) and cluster.has_model(model[:-1]):
        model = model[:-1]  # a plural
    if kind := of_generation(model, generation) if generation else model:
        return kind
    either = f"/{verb} {text[: found.start()]}{model.lower()} or {generation.lower()}{text[found.end() :]}"
    raise Misread(f"The {model} is not of the {generation} generation.", [] if is_out else [either])


def _ends_in_a_count(text: str) -> bool:
    tokens = list(scan(text))
    return bool(tokens) and is_number(tokens[-1]) and not (len(tokens) > 1 and tokens[-2].type in BEFORE_A_TIME)


def _counted(text: str) -> str:
    """A figure just before a filter counts GPUs, unless something else does."""
    pieces = re.sub(rf"{GAP} ?(?:gpus?|cards?)\b", GAP, text).split(GAP)
    if not any(token.type == "COUNT" for piece in pieces for token in scan(piece)):
        for at in [at for at, piece in enumerate(pieces[:-1]) if _ends_in_a_count(piece)][:1]:
            pieces[at] += " gpus"
    return " ".join(" ".join(pieces).split())
