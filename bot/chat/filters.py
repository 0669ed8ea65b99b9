"""Takes the words that say which GPUs will do out of a command, wherever they stand."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bot.chat.phrase import BEFORE_A_TIME, is_number, span
from bot.chat.text import Misread, quoted
from bot.chat.tokens import scan
from bot.chat.words import NodeNames
from bot.core.filters import Filter
from bot.core.hardware import GENERATIONS, MODEL_PATTERN, model_named

_GAP = "\0"
_END = r"(?![\w-]|[.:]\w)"
_MAKER = r"(?:(?:nvidia|tesla|geforce|quadro)[ _-]?){0,2}"
_KIND = (
    r"(?P<no>(?:! ?|(?:not|no|non|except|without|anything but)[ -](?:on )?))?(?:an? )?"
    rf"(?:(?P<generation>{'|'.join(GENERATIONS).lower()}|lovelace)(?: lovelace)?|{_MAKER}(?P<model>{MODEL_PATTERN}))"
    r"(?P<plural>'?s)?(?:[_-](?:sxm\d?|pcie))?(?:[_-](?P<size>\d{1,3})gb?)?"
)
_MEMORY = (
    r"(?:(?:>=?|≥|at least|min(?:imum)?) ?)?(?P<gb>[1-9]\d{0,3})\+? ?(?P<unit>gi?b|gigs?|g)(?: ?\+| or more)?"
    r"(?: (?:of )?(?:vram|memory|mem|ram))?"
)
_CUDA = r"cuda[ =_-]?(?P<cuda>\d{1,2}(?:\.\d{1,2})?)(?:\.x|\.\d{1,3})?"
_FILTER = re.compile(
    rf"(?:(?<![\w.:-])|(?<=\dx))(?:(?:with|using) )?(?P<words>{_KIND}|{_MEMORY}|{_CUDA}){_END}(?: only{_END})?"
)
_GROUP = re.compile(rf"(?<![\w.:-])(?:in )?(?P<said>group )?(?P<words>\w(?:[\w.-]*\w)?)(?: (?:group|nodes))?{_END}")
_BETWEEN_TWO = re.compile(rf"{_GAP}(?: ?(?:or|nor|and|[,/|])? ?{_GAP})+")
_AN_UPPER_BOUND = re.compile(r"(?:<=?|≤|at most|up to|under|max) ?$")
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
    wanted, rest, taken_to = Filter(), text, 0
    for found in _FILTER.finditer(text):
        if not _is_something_else(verb, found, cluster.nodes):
            is_also_out = not wanted.kinds and wanted.without and text[taken_to : found.start()] in (" or ", " nor ")
            wanted, taken_to = _with(verb, wanted, found, cluster, bool(is_also_out)), found.end()
            rest = _blanked(rest, found)
    groups = {name.lower(): name for name in cluster.groups}
    for found in _GROUP.finditer(rest) if groups else ():
        if (group := groups.get(found["words"])) and (found["said"] or _is_free(found, cluster.nodes)):
            if wanted.group not in (None, group):
                raise Misread(f"That has both {quoted(wanted.group or '')} and {quoted(group)}. Which is meant?")
            wanted, rest = replace(wanted, group=group), _blanked(rest, found)
    return wanted, _counted(_BETWEEN_TWO.sub(_GAP, rest)) if wanted else text


def _blanked(text: str, found: re.Match[str]) -> str:
    return text[: found.start()] + _GAP * len(found[0]) + text[found.end() :]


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
    if found["gb"] and _AN_UPPER_BOUND.search(found.string, 0, start):
        raise Misread(f"I can look for a least size, such as {found['gb']}gb, but not for a greatest.")
    has_its_node = any(token.type == "WORD" and span(token)[1] <= start and nodes.named(token) for token in tokens)
    return (_names_a_node(found, nodes) and not has_its_node) or bool(_MAY_BE_A_TIME.fullmatch(found["words"]))


def _with(verb: str, wanted: Filter, found: re.Match[str], cluster: Cluster, is_also_out: bool) -> Filter:
    if found["cuda"]:
        if wanted.cuda not in (None, found["cuda"]):
            raise Misread(f"That has both CUDA {wanted.cuda} and CUDA {found['cuda']}. Which is meant?")
        return replace(wanted, cuda=found["cuda"])
    if found["unit"] == "g" and int(found["gb"]) <= _MAY_BE_A_COUNT:
        head, tail = found.string[: found.start()], found.string[found.end() :]
        fixes = (f"/{verb} {head}{found['gb']}{unit}{tail}" for unit in (" gpus", "gb"))
        raise Misread(f"Is {quoted(found['words'])} a number of GPUs, or their memory?", fixes)
    if size := found["gb"] or (not found["no"] and found["size"]):
        wanted = replace(wanted, gb=max(int(size), wanted.gb or 0) or None)
    if found["gb"]:
        return wanted
    kind = model_named(found["model"] or "") or found["generation"].replace("lovelace", "ada").title()
    if kind in ("V100S", "L40S") and not cluster.has_model(kind) and cluster.has_model(kind[:-1]):
        kind = kind[:-1]  # a plural
    if found["no"] or is_also_out:
        return replace(wanted, without=tuple(dict.fromkeys((*wanted.without, kind))))
    return replace(wanted, kinds=tuple(dict.fromkeys((*wanted.kinds, kind))))


def _counted(text: str) -> str:
    """A figure just before a filter counts GPUs, unless something else does."""
    head, _, tail = text.partition(_GAP)
    tail = re.sub(r"^ ?(?:gpus?|cards?)\b", "", tail).replace(_GAP, " ")
    before = list(scan(head))
    has_count = any(token.type == "COUNT" for token in (*before, *scan(tail)))
    is_a_time = len(before) > 1 and before[-2].type in BEFORE_A_TIME
    counts = before and is_number(before[-1]) and not has_count and not is_a_time
    return " ".join(f"{head} {'gpus' if counts else ''} {tail}".split())
