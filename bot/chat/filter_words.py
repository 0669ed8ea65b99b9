"""The ways to write one part of a filter, and the words that would change its sense."""

import re
from collections.abc import Iterable

from bot.chat.phrase import span
from bot.chat.text import Misread, quoted
from bot.chat.tokens import TIME_PARTS, scan
from bot.chat.words import NodeNames
from bot.core.hardware import GENERATIONS, MODEL_PATTERN

GAP = "\0"  # where a part was taken out
START = r"(?<![\w.:-])"
END = r"(?![\w-]|[.:]\w)"
_NOT = (
    r"not|no|non|neither|except(?: for)?|without|exclud(?:e|ing)|avoid|other than|apart from"
    r"|(?:any(?:thing| gpu| card)?|all|everything) but"
)
_MAKER = r"(?:(?:nvidia|tesla|geforce|quadro)[ _-]?){0,2}"
_GENERATION = rf"ada lovelace|lovelace|{'|'.join(GENERATIONS).lower()}"
_LETTER = r"(?:(?:(?<=k[24]0)|(?<=k20x))[mc])?"  # how it is cooled
_KIND = (
    rf"(?P<no>! ?|(?:{_NOT})[ -](?:on )?)?(?:an? |the )?{_MAKER}"
    rf"(?:(?(no)|(?:(?P<before>{_GENERATION}) {_MAKER})?)(?P<model>{MODEL_PATTERN}){_LETTER}"
    rf"|(?P<generation>{_GENERATION}))"
    r"(?P<plural>'?s)?(?:[_-](?:sxm\d?|pcie))?(?:[_-](?P<size>\d{1,3})gb?)?"
    # The generation in "!a100 ampere" is wanted, but that in "!titan x pascal" is part of the name.
    rf"(?(model)(?:(?(no)(?:(?<=titan x)|(?= ?\())) ?(?P<bracket>\()?(?P<after>{_GENERATION})(?(bracket)\)))?)"
)
_MEMORY = (
    r"(?:(?:>=|≥|at least|min(?:imum)?|(?:no|not) less than|(?P<above>>|over|above|more than)) ?)?"
    r"(?P<gb>[1-9]\d{0,3})\+? ?(?P<unit>gi?b|gigs?|g)(?: ?\+| or more| and up)?"
    r"(?: (?:of )?(?:vram|(?:gpu )?(?:memory|mem)|gpu ram))?"
)
_CUDA = r"cuda[ =_-]?(?P<cuda>\d{1,2}(?:\.\d{1,2})?)(?:\.x|\.\d{1,3})?"
PART = re.compile(
    rf"(?:{START}|(?<=\dx))(?:(?:with|using) )?(?P<words>{_KIND}|{_MEMORY}|{_CUDA}){END}(?: only{END})?",
)
_NEGATION = re.compile(rf"{_NOT}|nor|never|skip|besides|minus|outside|instead|rather|unless|don|dont|isn|but|[!≠^-]")
_COMPARISON = re.compile(
    r"than|(?:new|old|bett|fast|slow|high|low|bigg|larg|small|earli|lat)er|worse|less|more|least|most|above|below|under"
    r"|max(?:imum)?|exactly|up|up to|before|after|since|from|pre|post|onwards?|to|through|[<>≤≥+=]"
)
_WHAT_IS_TAKEN = (
    "Name the GPUs that will do (ampere or hopper), those that won't (not pascal), or a least size (32gb). "
    "A node or group can be named, but not left out."
)


def group_patterns(names: Iterable[str]) -> list[re.Pattern[str]]:
    """With the word "group" before the name, after it, and not at all."""
    name = f"(?P<words>{'|'.join(map(re.escape, sorted(names, key=len, reverse=True))) or '(?!)'})"
    forms = f"group {name}", f"{name} group", name
    return [re.compile(rf"{START}(?:in )?(?:the )?{form}{END}(?: only{END})?") for form in forms]


def refuse_a_changed_sense(rest: str, nodes: NodeNames, negations: list[tuple[int, int]]) -> None:
    """Left over, such a word would be skipped as filler or taken for a slip, and the opposite booked or offered."""
    tokens = [token for token in scan(rest) if token not in ("on", "the", "in", "(", ")")]
    for at, token in enumerate(tokens):
        if token.type == "WORD" and nodes.named(token):
            continue
        (start, end), before, after = span(token), tokens[at - 1] if at else "", next(iter(tokens[at + 1 :]), None)
        leads_a_name = after is not None and (after == GAP or (after.type == "WORD" and bool(nodes.named(after))))
        if token == "-":
            is_a_minus = rest[start - 1 : start] in ("", " ") and leads_a_name and rest[end] != " "
            changes = is_a_minus or before == after == GAP
        elif token == "but":
            is_a_contrast = any(
                first == end + 1 or (last < start and before in (GAP, ",")) for first, last in negations
            )
            changes = leads_a_name and not is_a_contrast and not rest.startswith(" on ", end)
        elif token == "nor":
            changes = not (before in (GAP, ",") and after == GAP and negations)
        elif _NEGATION.fullmatch(token.partition("-")[0] if token.type == "WORD" else token):
            changes = True
        else:
            leads_a_time = after is not None and after.type in (*TIME_PARTS, "LENGTH", "COUNT", "OTHER", "_AT")
            follows_a_filter = before == GAP or (before in ("or", "and") and at > 1 and tokens[at - 2] == GAP)
            is_beside = after in (GAP, "than") or (follows_a_filter and not (leads_a_time and token.type != "WORD"))
            changes = is_beside and bool(_COMPARISON.fullmatch(token))
        if changes:
            raise Misread(f"I can't use {quoted(token)} there. {_WHAT_IS_TAKEN}", ["/free"])
