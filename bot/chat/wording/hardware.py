"""Filters and models in words, and the refusal when no GPU will do."""

from collections import Counter

from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more, gpus
from bot.core.filters import Filter, Miss, miss
from bot.core.hardware import Spec
from bot.core.maintenance import is_retired
from bot.core.matching import in_group
from bot.core.node import Node
from bot.core.planner import named_or_all
from bot.core.refusals import NoMatch

_MISSES: dict[Miss, str] = {
    "model": "{generation}",
    "memory": "too little memory",
    "driver": "its driver supports CUDA up to {driver}",
    "too old": "too old for CUDA {cuda}",
    "too new": "too new for CUDA {cuda}",
    "unknown model": "I can't tell what it is",
    "unknown memory": "I can't tell how much memory it has",
    "unknown driver": "I can't tell which CUDA its driver supports",
}


def described(wanted: Filter) -> str:
    parts = [
        " or ".join(wanted.kinds),
        wanted.without and f"not {' or '.join(wanted.without)}",
        wanted.gb and f"{wanted.gb} GB or more",
        wanted.cuda and f"CUDA {wanted.cuda}",
        wanted.group and f"in {wanted.group}",
    ]
    return ", ".join(str(part) for part in parts if part)


def in_brackets(wanted: Filter) -> str:
    return f" ({described(wanted)})" if wanted else ""


def why_not(wanted: Filter, spec: Spec) -> str | None:
    if (why := miss(wanted, spec)) is None:
        return None
    driver = ".".join(map(str, spec.cuda or ()))
    return _MISSES[why].format(generation=spec.generation or "another model", driver=driver, cuda=wanted.cuda)


def left_out(voice: Voice, nodes: list[Node], wanted: Filter) -> Line | None:
    """Says so when a filter has passed over GPUs only because too little is known of them."""
    unknown = [
        node.name
        for node in (nodes if wanted else ())
        if in_group(voice.turn, node.name, wanted)
        and any((miss(wanted, node.spec(model)) or "").startswith("unknown") for model in node.models)
    ]
    names = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
    return Line(f"Left out, since I can't tell whether they match: GPUs on {names}.", "quiet") if unknown else None


def no_match(voice: Voice, error: NoMatch) -> View:
    turn, wanted = voice.turn, error.wanted
    found: Counter[tuple[str, str]] = Counter()
    for node in named_or_all(turn, error.node):
        for model in () if is_retired(turn, node) and not error.node else node.models:
            spec = node.spec(model)
            why = why_not(wanted, spec) if in_group(turn, node.name, wanted) else f"not in {wanted.group}"
            found[spec.label, why or "out of service"] += len(node.healthy_of(model))
    rows = [Fact(label, f"{gpus(count)} · {why}") for (label, why), count in found.most_common() if count]
    return view(
        f"No GPU{f' on {error.node}' if error.node else ''} matches: {described(wanted)}",
        "There are:" if rows else "No GPUs have been reported there yet.",
        *rows[:MOST_ROWS],
        and_more(len(rows)),
        Line("Nothing has changed.", "quiet") if error.verb != "free" else None,
        Button("Look on every node", f"/free {wanted.typed}") if error.node else None,
        Button("See what is free", "/free"),
    )
