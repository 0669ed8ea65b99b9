"""Parts a booking from its note, and queries a note that may hold part of the booking."""

import re
from collections.abc import Callable
from difflib import get_close_matches

from bot.chat.days import MONTHS, WEEKDAYS
from bot.chat.grammar import normal, spelled_out
from bot.chat.text import Misread, quoted, within_note_limit
from bot.chat.tokens import scan
from bot.chat.words import NodeNames, squashed

_FOR = re.compile(r"(?:^|(?<=[ ,]))for ", re.IGNORECASE)
# To the last closing quote, so that a note may have quotes in it.
_IN_QUOTES = re.compile(r"""(?:["“„”](.*)["”“]|['‘](.*)['’])(?![^ .,!])[.,!]?""")
_QUOTE_THEN_DEADLINE = re.compile(r"""[^"“„”]*["”“] by """, re.IGNORECASE)
_WORD = re.compile(r"(?<![\w.])\w")
_NAME = re.compile(r"([\w-]+)( \d+\b)?")
_LEAD = re.compile(r"\b(?:(?:at|on|from|after|until|till|in|for|by|before|due|between|the) )+$", re.IGNORECASE)
_BEFORE_A_TIME = "(?:at|on|from|starting|around|after|until|till|by|before|between)"
_TIMELIKE = re.compile(
    r"(?:overnight|weekend|asap|aoe|eo[dw]|tonite|2morr?o?w?|later$|end of (?:the )?(?:day|week|month)"
    rf"|(?:next|this|all|every|each) (?:day|week|month)|in (?:{'|'.join(MONTHS)}|\d\d?$)"
    rf"|{_BEFORE_A_TIME} (?:breakfast|lunch|dinner|r\d+)(?:time)?)\b"
    rf"|{_BEFORE_A_TIME} \d|the [123](?:st|nd|rd)(?=$| at | \d)"
)
_COUNT_OR_NODE = re.compile(
    r"x\d|(?:both|all|several|few|couple|pair)(?: of)?(?: the)? gpus|gpus ?[=:]? ?\d\d?\b"
    r"|\d\d?(?: ?[x×] ?| )(?:[abhlv]\d{2,4}|rtx ?\d{4})s?\b"
    r"|(?:whole|entire|full) (?:node|server|machine)|(?:node|server|machine) \d\d?\b"
)
_VAGUE_LENGTH = re.compile(r"(?:a )?(?:few|several|some|couple(?: of)?) (?:min|hour|day|week)|a (?:while|bit)$")
_MAY_BE_A_SLIP = re.compile(r"(?:(\d ?)|\b)([a-z]{4,10})\b", re.IGNORECASE)
_UNITS = ("gpus", "weeks", "days", "hours", "minutes")
_DAYS = ("today", "tonight", "tomorrow", *WEEKDAYS)
_ARGUMENTS = ("COUNT", "LENGTH", "DATE", "CLOCK", "WEEKDAY", "NEAR_DAY", "PART", "NOW")
_LOOK_AHEAD = 60  # characters, which is more than any one token needs


def split_note(verb: str, text: str, nodes: NodeNames, is_understood: Callable[[str], bool]) -> tuple[str, str]:
    """The booking's words, and the note."""
    found = next((each for each in _FOR.finditer(text) if not _is_a_length(text[each.end() :][:_LOOK_AHEAD])), None)
    if found is None:
        return text, ""
    head, note = text[: found.start()].rstrip(), text[found.end() :]
    if literal := _IN_QUOTES.match(note):
        return f"{head} {note[literal.end() :]}", _checked(literal[1] or literal[2] or "")
    mended = _MAY_BE_A_SLIP.sub(_mended, _checked(note))
    for word in _WORD.finditer(mended):
        if suspect := _argument_at(mended, word.start(), nodes):
            cut = len(_LEAD.sub("", mended[: word.start()]))
            kept = mended[:cut].strip(" ,")
            moved = f"{head} {mended[cut:]}" + (f' for "{kept}"' if kept else "")
            is_clean_cut = not _FOR.search(mended, word.start()) and mended[cut - 1 : cut] in ("", " ", ",")
            fixes = [moved] if is_clean_cut and is_understood(moved) else []
            cause = f"Is {quoted(suspect)} part of the note, or of the booking? A note in quotes is never read."
            raise Misread(cause, (f"/{verb} {fix.strip()}" for fix in [*fixes, f'{head} for "{note}"']))
    return head, note.removesuffix(".")


def _checked(note: str) -> str:
    if _QUOTE_THEN_DEADLINE.match(note):
        raise Misread("I can't tell where the note ends. Use quotes only around the note.")
    return within_note_limit(note)


def _is_a_length(text: str) -> bool:
    text = spelled_out(text).removeprefix("the next ")
    first = next((token.type for token in scan(text) if token.type != "FILLER"), None)
    return first == "LENGTH" or bool(_VAGUE_LENGTH.match(text))


def _mended(word: re.Match[str]) -> str:
    """Otherwise "for tomorow" would be kept as a note, and the booking made for today."""
    figure, letters = word[1] or "", word[2].lower()
    spellings, cutoff = (_UNITS, 0.75) if figure else (_DAYS, 0.8)
    guesses = get_close_matches(letters, spellings, n=1, cutoff=cutoff)
    return figure + guesses[0] if guesses and guesses[0] != letters and letters != "night" else word[0]


def _argument_at(note: str, start: int, nodes: NodeNames) -> str | None:
    rest = normal(note[start : start + _LOOK_AHEAD])
    if name := _NAME.match(rest):
        stem = squashed(name[1]).rstrip("0123456789")
        if nodes.named(name[0]) or nodes.named(name[1]) or (stem != squashed(name[1]) and stem in nodes.families()):
            return name[0]
        if name[1][-1].isdigit() and nodes.like(name[1]):
            return name[1]
    text = spelled_out(rest)
    if found := _TIMELIKE.match(text) or _COUNT_OR_NODE.match(text) or _VAGUE_LENGTH.match(text):
        return found[0]
    token = next(scan(text), None)
    if token is None or token.type not in _ARGUMENTS or re.fullmatch(r"[\d.]{1,5}", token):
        # A lone figure is common in a note ("llama 3"), but not as all of it, nor after an @.
        return text if re.fullmatch(r"\d\d?", text) and note[:start].strip()[-1:] in ("", "@") else None
    is_a_rank = re.fullmatch(r"\d+(?:st|nd|rd|th)", token) and rest[0].isalpha() and token != text
    return None if is_a_rank else token  # "the second run"
