"""A command's arguments as typed values."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from difflib import get_close_matches

from lark import Token

from bot.chat.grammar import FILLER, TERMINALS, Phrase, normal, parse
from bot.chat.lengths import LENGTH, NUMBER_WORDS, read_length, show_length
from bot.chat.moments import DAY_PARTS, UNTIL, Moments
from bot.chat.text import Misread, quoted, within_note_limit
from bot.core.booking import Change
from bot.core.clock import MINUTE, floor_minute
from bot.core.model import Request
from bot.core.state import Turn

_STARTS_THE_NOTE = re.compile(rf"(?:^| )for (?!(?:{FILLER} ?)*{LENGTH})", re.IGNORECASE)
_SEPARATORS = str.maketrans("", "", "-_. ")
_KEY = re.compile(r"(?<!\w)([r#] ?(\d{1,9}))\b[\s.:,!]*", re.IGNORECASE)
_USUAL_LENGTHS = ("1h", "6h", "1d")
_IN_QUOTES = re.compile(r"[\"“„'‘](.*)[\"”“'’]\.?")
_BOOKING_WORDS = "|".join(TERMINALS[name] for name in ("COUNT", "LENGTH", "DATE", "WEEKDAY", "NEAR_DAY", "NOW"))
_TIME_WORDS = r"(?:noon|midday|midnight|overnight|night|morning|afternoon|evening|weekend|(?:next|this) week)\b"
_NUMBERS = r"\d\d?(?::\d\d|(?:\.\d\d)? ?[ap]\.?m\b|/\d|(?:st|nd|rd|th)\b)|(?:at|on|from|after|until|till|by) \d|x\d"
_LIKE_AN_ARGUMENT = re.compile(rf"(?<![\w.])(?:{_BOOKING_WORDS}|{_TIME_WORDS}|{_NUMBERS})")


def squashed(name: str) -> str:
    """olvi-2, olvi2 and Olvi 2 are the same node."""
    return name.translate(_SEPARATORS)


@dataclass(frozen=True)
class Arguments:
    turn: Turn
    zone: tzinfo
    verb: str
    text: str

    def nothing(self) -> None:
        if normal(self.text) not in ("", "please"):
            raise Misread(f"/{self.verb} takes nothing after it.", [f"/{self.verb}"])

    def words(self) -> str:
        return within_note_limit(self.text)

    def node(self) -> str | None:
        name = re.sub(r"^(?:on|at|in) |(?:^| )(?:please|now|gpus?)$", "", normal(self.text))
        if not name:
            return None
        if node := self._nodes().get(squashed(name)):
            return node
        guesses = self._nodes_like(name)
        raise Misread(
            f"There is no node called {quoted(name)}.", [f"/{self.verb} {g}" for g in guesses] or [f"/{self.verb}"]
        )

    def key_and_words(self) -> tuple[str | None, str]:
        """A leading reservation id, and the rest."""
        self._refuse_a_bare_number()
        found = _KEY.search(self.text)
        if found is None:
            return None, self.words()
        if found.start():
            raise Misread(f"If {quoted(found[1])} is the one, put it first.", [f"/{self.verb} R{int(found[2])}"])
        return f"R{int(found[2])}", within_note_limit(self.text[found.end() :])

    def length(self) -> timedelta:
        phrase = parse(self.verb, self.text)
        if list(phrase.plain) != ["LENGTH"] or phrase.begin or phrase.after or phrase.end or phrase.words:
            raise Misread("For how long?", (f"/{self.verb} {guess}" for guess in _USUAL_LENGTHS))
        return _whole_minutes(phrase.plain["LENGTH"])

    def key(self) -> str | None:
        key, rest = self.key_and_words()
        if normal(rest) not in ("", "please"):
            raise Misread(
                f"/{self.verb} takes one reservation's id, such as R1.", [f"/{self.verb} {key}" if key else "/mine"]
            )
        return key

    def change(self, *, with_count: bool) -> tuple[str | None, Change]:
        self._refuse_a_bare_number()
        phrase = parse(self.verb, self.text)
        if found := re.search(rf"\b(?:{UNTIL})\b", phrase.text):
            raise Misread(f"/{self.verb} takes a start or a node, so I can't use {quoted(found[0])}.")
        begin = phrase.begin or phrase.end  # "move R1 to 4pm"
        unwanted = [phrase.plain.get("LENGTH"), None if with_count else phrase.plain.get("COUNT")]
        unwanted += [*phrase.after.values(), *(phrase.end.values() if phrase.begin else ())]
        if token := next(filter(None, unwanted), None):
            raise Misread(f"/{self.verb} takes a start or a node, so I can't use {quoted(token)}.")
        node, start = self._node_in(phrase), self._moments(phrase).instant(begin) if begin else None
        at_once = start == floor_minute(self.turn.now)
        key = f"R{int(phrase.plain['ID'][1:])}" if "ID" in phrase.plain else None
        return key, Change(_count(phrase), node, None if at_once else start, at_once)

    def request(self) -> Request:
        head, note = self._split_note()
        phrase = parse(self.verb, head, f'for "{note}"' if note else "")
        if "ID" in phrase.plain:
            raise Misread(f"{quoted(phrase.plain['ID'].upper())} is a reservation already. To change it, use /move.")
        node, gpus, moments = self._node_in(phrase), _count(phrase) or 1, self._moments(phrase)
        length = _whole_minutes(phrase.plain["LENGTH"]) if "LENGTH" in phrase.plain else None
        start = end = after = None
        if phrase.after:
            day = {part: token for part, token in phrase.begin.items() if part in DAY_PARTS}
            if phrase.end or day != phrase.begin or day.keys() & phrase.after.keys():
                raise Misread("Give either a start or “after”, not both.")
            after = moments.instant(day | phrase.after)
        elif phrase.end:
            start, end = moments.range(phrase.begin, phrase.end)
            length = _agreed_length(phrase, start, end, length)
        elif phrase.begin:
            start = moments.instant(phrase.begin)
        if length is None:
            raise Misread("For how long?", (phrase.command(f"{phrase.text} for {guess}") for guess in _USUAL_LENGTHS))
        if start == floor_minute(self.turn.now):
            return Request(gpus, length, node, at_once=True, until=end, note=note)
        return Request(gpus, length, node, start, after=after, note=note)

    def _refuse_a_bare_number(self) -> None:
        if found := re.match(r"(\d{1,9})(?:[.!]?$| (?!gpu|card|[ap]\.?m)(.*))", self.text, re.IGNORECASE):
            raise Misread(f"Do you mean R{int(found[1])}?", [f"/{self.verb} R{int(found[1])} {found[2] or ''}".strip()])

    def _is_understood(self, text: str) -> bool:
        try:
            return bool(replace(self, text=text).request())
        except Misread:
            return False

    def _split_note(self) -> tuple[str, str]:
        found = _STARTS_THE_NOTE.search(self.text)
        if found is None:
            return self.text, ""
        head, note = self.text[: found.start()], self.text[found.end() :]
        if literal := _IN_QUOTES.fullmatch(note):
            return head, within_note_limit(literal[1])
        plain, nodes = normal(within_note_limit(note)), self._nodes()
        suspects = [word for word in re.finditer(r"[\w-]+(?: \d+\b)?", plain) if _names_a_node(word[0], nodes)]
        suspects += _LIKE_AN_ARGUMENT.finditer(plain)
        if suspects:
            first = min(suspects, key=lambda suspect: suspect.start())
            cut = len(re.sub(r"\b(?:at|on|from|after|until|in|for|by) $", "", plain[: first.start()]))
            kept = note[:cut].strip(" ,")
            moved = f"{head} {note[cut:]}" + (f' for "{kept}"' if kept else "")
            fixes = [moved] if " for " not in note and self._is_understood(moved) else []
            cause = f"Is {quoted(first[0])} part of the note, or of the booking? A note in quotes is never read."
            raise Misread(cause, (f"/{self.verb} {fix}" for fix in [*fixes, f'{head} for "{note}"']))
        return head, note.removesuffix(".")

    def _moments(self, phrase: Phrase) -> Moments:
        return Moments(phrase, self.turn.now, self.zone)

    def _nodes(self) -> dict[str, str]:
        return {squashed(node.name): node.name for node in self.turn.state.nodes}

    def _nodes_like(self, word: str) -> list[str]:
        nodes = self._nodes()
        return sorted(nodes[match] for match in get_close_matches(squashed(word), nodes, cutoff=0.7))

    def _node_in(self, phrase: Phrase) -> str | None:
        nodes = self._nodes() if phrase.words else {}
        for word in phrase.words:
            if squashed(word) not in nodes:
                if guesses := self._nodes_like(word):
                    raise Misread(f"There is no node called {quoted(word)}.", phrase.with_swapped(word, *guesses))
                raise Misread(f"I don't understand {quoted(word)}.")
        if len(phrase.words) > 1:
            fixes = [fix for word in phrase.words[1::-1] for fix in phrase.without(word)]
            raise Misread("A reservation is on one node. Which is meant?", fixes)
        return nodes[squashed(phrase.words[0])] if phrase.words else None


def _names_a_node(words: str, nodes: dict[str, str]) -> bool:
    return squashed(words) in nodes or squashed(words.split()[0]) in nodes


def _count(phrase: Phrase) -> int | None:
    if "COUNT" not in phrase.plain:
        return None
    number = re.split(r"[ -]|(?<=\d)(?=[a-z])", phrase.plain["COUNT"])[0]
    if count := NUMBER_WORDS.get(number) or int(number):
        return count
    raise Misread("That is no GPUs at all.", phrase.with_swapped(phrase.plain["COUNT"], "1 gpu"))


def _whole_minutes(token: Token) -> timedelta:
    length = read_length(token)
    if not length:
        raise Misread(f"{quoted(token)} is no time at all.")
    return length + -length % MINUTE


def _agreed_length(phrase: Phrase, start: datetime, end: datetime, stated: timedelta | None) -> timedelta:
    if end <= start:
        raise Misread("That ends before it starts.")
    if stated not in (None, end - start):
        token = phrase.plain["LENGTH"]
        cause = f"That says {quoted(token)}, but from its start to its end is {show_length(end - start)}."
        raise Misread(cause, phrase.without(token))
    return end - start
