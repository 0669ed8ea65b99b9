"""A command's arguments as typed values."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from lark import Token

from bot.chat.filters import Cluster, take_filter
from bot.chat.grammar import MOST_CHARS, later_than_what, normal, read_words, sort
from bot.chat.moments import Moments
from bot.chat.notes import split_note
from bot.chat.phrase import BEFORE_A_TIME, Phrase, is_number
from bot.chat.request import USUAL_LENGTHS, count_in, length_in, read_count, read_request, refuse_a_doubtful_offset
from bot.chat.text import Misread, quoted, within_note_limit
from bot.chat.tokens import TIME_PARTS, scan
from bot.chat.words import NodeNames, squashed
from bot.core.clock import floor_minute
from bot.core.filters import ANY, Filter
from bot.core.placing import Change
from bot.core.reservation import Request
from bot.core.state import Turn

__all__ = ["Arguments", "squashed"]

_KEY = re.compile(r"(?<!\w)([r#] ?(\d{1,9}))\b[\s.:,;!]*(?:[-–—] )?", re.IGNORECASE)
_BEFORE_THE_KEY = ("", "to ")
_LEADING_NUMBER = re.compile(r"(?:to )?(\d{1,9})(?:[.!]?$|:? (?!gpu|card|[ap]\.?m\b)(.*))", re.IGNORECASE)
_ANOTHER_UNIT = re.compile(r"\banother (?=hour|day|week)")
_MEANS_MORE = re.compile(r"\b(?:by|another|longer$|more$)(?![\w-])|\+(?= ?[\d.]+ ?[wdhm])")


@dataclass(frozen=True)
class Arguments:
    turn: Turn
    zone: tzinfo
    verb: str
    text: str

    def nothing(self) -> None:
        if not _is_nothing(self.text):
            raise Misread(f"/{self.verb} takes nothing after it.", [f"/{self.verb}"])

    def words(self) -> str:
        return within_note_limit(self.text)

    def node(self) -> str | None:
        name = re.sub(r"^(?:on|at|in) |(?:^| )(?:please|now|gpus?)$", "", normal(self.text))
        if not name:
            return None
        nodes = self.node_names()
        if node := nodes.named(name):
            return node
        fixes = [f"/{self.verb} {guess}" for guess in nodes.like(name)]
        raise Misread(f"There is no node called {quoted(name)}.", fixes or [f"/{self.verb}"], name=name)

    def node_and_filter(self) -> tuple[str | None, Filter]:
        text = normal(self.text)
        if not text or len(text) > MOST_CHARS or (text[0] != "-" and self.node_names().named(text)):
            return self.node(), ANY
        wanted, rest = take_filter(self.verb, text, self._cluster())
        if not wanted:
            return self.node(), ANY
        try:
            return replace(
                self, text=re.sub(r"(?:^| )(?:on|in)$", "", re.sub("[,()]", "", rest).strip())
            ).node(), wanted
        except Misread as misread:
            # An unknown word may have turned the filter round, as in "anything beyond pascal".
            is_sure = misread.fixes != (f"/{self.verb}",) or all(token.type != "WORD" for token in scan(rest))
            raise misread.with_fixes(f"{fix} {wanted.typed}" if is_sure else fix for fix in misread.fixes) from None

    def key(self) -> str | None:
        key, rest = self._leading_key(keep_words=False)
        if not _is_nothing(rest):
            raise Misread(
                f"/{self.verb} takes one reservation's id, such as R1.", [f"/{self.verb} {key}" if key else "/mine"]
            )
        return key

    def key_and_words(self) -> tuple[str | None, str]:
        """A leading reservation id, and the rest."""
        key, rest = self._leading_key(keep_words=True)
        return key, within_note_limit(rest)

    def length(self) -> timedelta:
        phrase = self._words(self.text)
        length = length_in(sort(phrase))
        if length is None or _first_besides(phrase, "LENGTH", "_FOR"):
            raise Misread("For how long?", (f"/{self.verb} {guess}" for guess in USUAL_LENGTHS))
        return length

    def request(self) -> Request:
        try:
            return self._request()
        except Misread as misread:
            raise misread.with_fixes(filter(self._leads_somewhere, misread.fixes)) from None

    def change(self, *, with_count: bool) -> tuple[str | None, Change]:
        """A new start or node. `with_count` also allows a new count and a new length."""
        phrase = self._words(self.text)
        _refuse_a_number_for_an_id(phrase)
        if with_count:
            _count_the_number_after_the_id(phrase)
            phrase.may_be_a_count = not phrase.of_type("COUNT")
        _refuse_what_cannot_change(phrase, with_count)
        sort(phrase)
        if with_count:
            refuse_a_doubtful_offset(phrase)
        if phrase.begin and phrase.end:
            raise Misread(f"/{self.verb} takes one start, not a range.")
        if phrase.end and with_count:
            raise Misread("Is that the start or the end? Give a start with “at”, or a length.")
        begin = phrase.begin or phrase.end  # "move R1 to 4pm"
        start = self._moments(phrase).instant(begin) if begin else None
        at_once = start == floor_minute(self.turn.now)
        change = Change(count_in(phrase), phrase.node, None if at_once else start, at_once, length_in(phrase))
        return _key_in(phrase), change

    def size(self) -> tuple[str | None, int]:
        phrase = self._words(self.text)
        key, counts = _key_in(phrase), _counts_in(phrase)
        if len(counts) > 1:
            _refuse_a_number_for_an_id(phrase)
            raise phrase.both(*counts[:2])
        others = [token for token in phrase.tokens if token not in (*counts, "to", "up to") and token.type != "ID"]
        if others or not counts:
            cause = f"/{self.verb} takes the new number of GPUs" + (f", not {quoted(others[0])}." if others else ".")
            raise Misread(cause, (phrase.command(f"{key or ''} {guess}") for guess in ("1 gpu", "2 gpus", "4 gpus")))
        return key, read_count(phrase, counts[0])

    def extension(self) -> tuple[str | None, timedelta | datetime]:
        """How much longer, or the new end, which is its next occurrence from now."""
        phrase = self._words(_MEANS_MORE.sub(" ", _ANOTHER_UNIT.sub("1 ", normal(self.text))))
        key = _key_in(phrase)
        _refuse_a_doubtful_extension(phrase)
        length = length_in(sort(phrase))
        if length and not _first_besides(phrase, "ID", "LENGTH", "_FOR"):
            return key, length
        if phrase.end and not (phrase.begin or phrase.of_type("LENGTH", "COUNT", "WORD", "_AFTER", "_BY")):
            return key, self._moments(phrase).range({}, phrase.end)[1]
        fixes = [phrase.command(f"{key or ''} {guess}") for guess in USUAL_LENGTHS]
        if "CLOCK" in phrase.begin and not _first_besides(phrase, "ID", *TIME_PARTS):
            fixes = [phrase.command(f"{key or ''} until {' '.join(phrase.of_type(*TIME_PARTS))}")]
        raise Misread(f"/{self.verb} takes either a length, such as 2h, or an end, such as until 8pm.", fixes)

    def wanted(self) -> tuple[int, str | None, Filter]:
        """How many GPUs, on which node, and which will do."""
        phrase = read_words(self.verb, self.text, self.node_names(), cluster=self._cluster())
        counts = [token for token in _counts_in(phrase) if phrase.previous(token).type not in BEFORE_A_TIME]
        if len(counts) > 1:
            raise phrase.both(*counts[:2])
        count = read_count(phrase, counts[0]) if counts else 1
        if others := [token for token in phrase.tokens if token not in counts and token.type not in ("WORD", "_FOR")]:
            unwanted = next((token for token in others if not token.type.startswith("_")), others[0])
            fix = phrase.command(f"{count} gpu{'s' * (count > 1)} {phrase.node or ''}")
            raise Misread(f"/{self.verb} takes a count and a node, so I can't use {quoted(unwanted)}.", [fix])
        return count, phrase.node, phrase.wanted

    def _leading_key(self, *, keep_words: bool) -> tuple[str | None, str]:
        if number := _LEADING_NUMBER.match(self.text):
            key = f"R{int(number[1])}"
            raise Misread(f"Do you mean {key}?", [f"/{self.verb} {key} {number[2] or ''}".strip()])
        found = _KEY.search(self.text)
        if found is None:
            return None, self.text
        key, before, rest = f"R{int(found[2])}", self.text[: found.start()], self.text[found.end() :]
        if before.lower() not in _BEFORE_THE_KEY:
            words = (rest if _is_nothing(before) else self.text) if keep_words else ""
            raise Misread(f"If {quoted(found[1])} is the one, put it first.", [f"/{self.verb} {key} {words}".strip()])
        return key, rest

    def _request(self) -> Request:
        booking, note = split_note(self.verb, self.text, self.node_names(), self._is_understood)
        phrase = read_words(self.verb, booking, self.node_names(), note, self._cluster())
        phrase.may_be_a_count = not phrase.of_type("COUNT")
        return read_request(self._moments(sort(phrase)))

    def _leads_somewhere(self, fix: str) -> bool:
        """A fix may raise a further question, but must not be a dead end, as "today at 4am" is by noon."""
        if not fix.startswith(f"/{self.verb} "):
            return True
        try:
            return bool(replace(self, text=fix.partition(" ")[2])._request())
        except Misread as again:
            return bool(again.fixes)

    def _is_understood(self, text: str) -> bool:
        try:
            return bool(replace(self, text=text)._request())
        except Misread:
            return False

    def _words(self, text: str) -> Phrase:
        return read_words(self.verb, text, self.node_names())

    def _cluster(self) -> Cluster:
        def has_model(name: str) -> bool:
            return any(node.spec(model).model == name for node in self.turn.state.nodes for model in node.models)

        return Cluster(self.node_names(), self.turn.policy.groups, has_model)

    def _moments(self, phrase: Phrase) -> Moments:
        return Moments(phrase, self.turn.now, self.zone)

    def node_names(self) -> NodeNames:
        return NodeNames(self.turn.state.nodes.keys())


def _is_nothing(text: str) -> bool:
    return normal(text) in ("", "please")


def _first_besides(phrase: Phrase, *types: str) -> Token | None:
    return next((token for token in phrase.tokens if token.type not in types), None)


def _key_in(phrase: Phrase) -> str | None:
    keys = phrase.of_type("ID")
    if len(keys) > 1:
        raise phrase.both(*keys[:2])
    return f"R{int(keys[0][1:])}" if keys else None


def _counts_in(phrase: Phrase) -> list[Token]:
    return [token for token in phrase.tokens if token.type == "COUNT" or is_number(token)]


def _refuse_a_number_for_an_id(phrase: Phrase) -> None:
    if phrase.tokens and is_number(number := phrase.tokens[0]) and not phrase.of_type("ID"):
        raise Misread(f"Do you mean R{int(number)}?", phrase.with_swapped(number, f"R{int(number)}"))


def _count_the_number_after_the_id(phrase: Phrase) -> None:
    """The 6 is a count in "R1 6" and in "R1 6 at 4pm", but may be the hour in "R1 6 tomorrow"."""
    number = next((phrase.following(key) for key in phrase.of_type("ID")), None)
    if number is None or not is_number(number) or number.startswith("0") or phrase.following(number).type == "_TO":
        return
    times = {token.type for token in phrase.of_type(*TIME_PARTS) if token is not number}
    if not phrase.of_type("COUNT") and (not times or times & {"CLOCK", "NOW"}):
        number.type = "COUNT"


def _refuse_what_cannot_change(phrase: Phrase, with_count: bool) -> None:
    unwanted = ("_BY", "_AFTER", "_BETWEEN", *(() if with_count else ("COUNT", "LENGTH")))
    for token in phrase.tokens:
        if token == "later":  # than the reservation, as likely as not
            raise later_than_what(phrase, token)
        if token.type in unwanted or (token.type == "_TO" and token not in ("to", "-", "->", "→")):
            takes = "a count, a length, a start or a node" if with_count else "a start or a node"
            raise Misread(f"/{phrase.verb} takes {takes}, so I can't use {quoted(token)}.")


def _refuse_a_doubtful_extension(phrase: Phrase) -> None:
    for token in phrase.tokens:
        lead = phrase.previous(token)
        if token.type == "LENGTH" and lead == "to":
            cause = f"Is {quoted(token)} the extra time, or the new total? Give the extra time, or an end."
            raise Misread(cause, phrase.with_merged([lead, token], token))
    if len(rest := [token for token in phrase.tokens if token.type != "ID"]) == 1 and is_number(number := rest[0]):
        raise phrase.alone(number, f"{number}h")
    _refuse_a_number_for_an_id(phrase)
