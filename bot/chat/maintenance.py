"""The admins' command to take GPUs out of service."""

import re
from dataclasses import replace
from datetime import datetime

from bot.chat.call import Answer, Call
from bot.chat.grammar import normal, read_words, sort
from bot.chat.moments import Moments
from bot.chat.notes import split_note
from bot.chat.phrase import Phrase
from bot.chat.request import read_request
from bot.chat.text import Misread, quoted
from bot.chat.wording import maintenance as wording
from bot.chat.wording.voice import named_gpus
from bot.core.clock import FOREVER, floor_minute
from bot.core.downtime import Maintenance
from bot.core.maintenance import call_off, coming, plan
from bot.core.people import require_admin

_CALL_OFF = re.compile(r"(?:(m\d{1,9}) )?(?:cancel|end|undo|stop|done)(?: |$)(.*)")
_KEY = re.compile(r"m ?(\d{1,9})")
# A figure that a unit or a clock's digits follow belongs to the time: "gpu 3, 2 hours".
_INDEX = r"#?\d{1,3}(?![\w:/]|\.\d| ?(?:[ap]\.?m|h|hrs?|hours?|mins?|minutes?|d|days?|weeks?)\b)"
_RUN = rf"{_INDEX}(?:(?: ?- ?| to ){_INDEX})?(?! ?- ?\d)"
_GPUS = re.compile(rf"\b(?:gpu|card)(s?)[ :]?({_RUN}(?:(?:,? and | ?[,&] ?){_RUN})*)")
_BARE_RANGE = re.compile(r"(?<!\S)[0-6] ?- ?[1-7](?!\S| [ap]\.?m\b)")
_FOR_GOOD = re.compile(r"\b(?:retired?|until further notice|indefinitely)\b")
_USUAL_LENGTHS = ("2h", "1d")


def maintenance(call: Call) -> Answer:
    turn, person, text = call.turn, call.ask.person, normal(call.args.text)
    node = call.args.node_names().named(text)
    if node or text in ("", "list"):
        return Answer("maintenance", wording.listing(call.voice, node, for_an_admin=turn.is_admin(person)))
    require_admin(turn, person)
    if found := _CALL_OFF.fullmatch(text):
        window = call_off(turn, person, _key(call, (found[1] or "") + found[2]))
        return Answer("maintenance", wording.called_off(call.voice, window))
    window, is_new = plan(turn, _read(call, call.args.text))
    return Answer("maintenance", wording.planned(call.voice, window, is_new=is_new))


def _key(call: Call, text: str) -> str:
    if found := _KEY.fullmatch(text):
        return f"M{int(found[1])}"
    windows = coming(call.turn, call.args.node_names().named(text))
    fixes = [f"/maintenance end {window.key}" for window in windows if text in (str(window.number), window.node)]
    raise Misread("Which one? Give its id alone, such as M1.", [*fixes, "/maintenance"])


def _is_understood(call: Call, text: str) -> bool:
    try:
        return bool(_read(call, text))
    except Misread:
        return False


def _read(call: Call, typed: str) -> Maintenance:
    """What only this command takes is set aside, so that the rest reads as a reservation's times do."""
    text, reason = split_note("maintenance", typed, call.args.node_names(), lambda text: _is_understood(call, text))
    text, for_good = _FOR_GOOD.subn(" ", normal(text))
    which = _GPUS.search(text)
    if not which and (named := _GPUS.search(normal(reason))) and f'"{reason}' not in typed.replace("“", '"'):
        fixes = [f'/maintenance {words} {text}{" retire" * for_good} for "{reason}"' for words in (named[0], "")]
        raise Misread(f"Is that only {named[0]}, or the whole node?", (" ".join(fix.split()) for fix in fixes))
    set_aside = ["maintenance", *["retire"] * bool(for_good), *([which[0]] if which else [])]
    phrase = read_words(" ".join(set_aside), _GPUS.sub(" ", text, count=1), call.args.node_names(), reason)
    if counts := phrase.of_type("COUNT"):
        number = re.split(r"\D", counts[0])[0] or "1"
        meanings = [f"gpu {number}", *([f"gpus 0-{int(number) - 1}"] if int(number) > 1 else [])]
        cause = f"{quoted(counts[0])} is a count, and I need to know which: gpu 3, gpus 0-3 or gpus 2,5."
        raise Misread(cause, [] if which else phrase.with_swapped(counts[0], *meanings))
    if unwanted := phrase.of_type("ID", "_BY", "_AFTER"):
        raise Misread(f"Maintenance has a fixed start and end, so I can't use {quoted(unwanted[0])}.")
    if phrase.node is None:
        names = (node.name for node in call.turn.state.nodes_in_order())
        raise Misread("On which node?", (phrase.command(f"{name} {phrase.text}") for name in names))
    if not which and (figures := _BARE_RANGE.search(phrase.text)):
        fix = phrase.command(phrase.text.replace(figures[0], f"gpus {figures[0]}"))
        raise Misread(f"Is {quoted(figures[0])} which GPUs, or when? For a time, add am or pm.", [fix])
    gpus = _indices(call, phrase, which) if which else ()
    start, end = _span(Moments(sort(phrase), call.turn.now, call.voice.zone), for_good=bool(for_good))
    return Maintenance(0, phrase.node, gpus, start, end, call.ask.person, reason)


def _indices(call: Call, phrase: Phrase, which: re.Match[str]) -> tuple[int, ...]:
    """None, if they are all that the node has."""
    node, found = call.turn.state.nodes[phrase.node or ""], set[int]()
    for first, last in re.findall(r"(\d+)(?:(?: ?- ?| to )#?(\d+))?", which[2]):
        if int(last or first) < int(first):
            raise Misread(f"{quoted(which[0])} runs backwards.")
        found.update(range(int(first), int(last or first) + 1))
    if which[1] and which[2].isdecimal():
        fix = replace(phrase, verb=phrase.verb.replace(which[0], f"gpu {which[2]}")).command(phrase.text)
        raise Misread(f"Is {quoted(which[0])} a count, or one GPU's index? I need to know which GPUs.", [fix])
    present = [gpu.index for gpu in node.gpus]
    if missing := sorted(found.difference(present)):
        has = f"It has {named_gpus(present)}." if present else "It has not reported any yet."
        raise Misread(f"{node.name} has no {named_gpus(missing)}. {has}")
    return () if len(found) == len(present) else tuple(sorted(found))


def _span(moments: Moments, *, for_good: bool) -> tuple[datetime, datetime]:
    phrase, now = moments.phrase, floor_minute(moments.now)
    if phrase.end or "LENGTH" in phrase.plain:
        if for_good:
            fix = replace(phrase, verb=phrase.verb.replace(" retire", "")).command(phrase.text)
            raise Misread("That both has an end and lasts until further notice. Which is meant?", [fix])
        request = read_request(moments)
        if not (request.start or request.at_once):
            raise Misread("From when? Give a start, such as wed 9am, or now.", [phrase.command(f"{phrase.text} now")])
        return (start := request.start or now), start + request.length
    start = moments.instant(phrase.begin) if phrase.begin else now
    # What was taken for a reason may have been meant as a length: "now for the day".
    if for_good or (phrase.of_type("_FROM", "NOW") and not phrase.note):
        return start, FOREVER
    endings = [f"for {length}" + ("" if phrase.begin else " now") for length in _USUAL_LENGTHS]
    fixes = (phrase.command(f"{phrase.text} {ending}") for ending in [*endings, "until further notice"])
    raise Misread("For how long?" if phrase.begin else "When, and for how long? Such as wed 9am-1pm.", fixes)
