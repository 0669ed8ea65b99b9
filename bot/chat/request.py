"""From a sorted phrase to a request for GPUs."""

import re
from datetime import datetime, timedelta

from lark import Token

from bot.chat.days import DAY_PARTS, DAYS_BY_NAME, FROM_A_NEAR_DAY, has_day
from bot.chat.lengths import read_length, show_length
from bot.chat.moments import Moments, show_instant
from bot.chat.phrase import BEFORE_A_TIME, Phrase, span
from bot.chat.text import Misread, quoted
from bot.core.clock import MINUTE, floor_minute
from bot.core.reservation import Request

USUAL_LENGTHS = ("1h", "6h", "1d")
_SLURM_HOURS = re.compile(r"\d\d?:[0-5]\d:[0-5]\d")


def read_request(moments: Moments) -> Request:
    phrase = moments.phrase
    if "ID" in phrase.plain:
        raise Misread(f"{quoted(phrase.plain['ID'].upper())} is a reservation already. To change it, use /move.")
    gpus, length = count_in(phrase) or 1, length_in(phrase)
    _refuse_likely_slips(phrase)
    start = end = after = deadline = None
    begin = phrase.begin
    if phrase.after:
        day = {part: token for part, token in begin.items() if part in (*DAY_PARTS, "PART")}  # "tomorrow after 6pm"
        if phrase.end or day != begin or day.keys() & phrase.after.keys():
            moments.refuse_a_lone_figure(begin)
            raise Misread("Give either a start or “after”, not both.")
        if "PART" in day and has_day(phrase.after):  # "the morning after friday"
            raise Misread("On which day? Put the day first: sat morning after 9am.")
        begin = day | phrase.after
        after = moments.instant(begin)
    elif phrase.end:
        start, end = moments.range(begin, phrase.end)
        length = _agreed_length(moments, start, end, length)
    elif begin:
        start = moments.instant(begin)
    if phrase.deadline:
        deadline = moments.deadline(phrase.deadline, begin, start or after)
    if length is None:
        raise Misread("For how long?", (phrase.command(f"{phrase.text} for {guess}") for guess in USUAL_LENGTHS))
    if start == floor_minute(moments.now):
        return Request(
            gpus,
            length,
            phrase.node,
            at_once=True,
            until=end,
            deadline=deadline,
            note=phrase.note,
            wanted=phrase.wanted,
        )
    return Request(
        gpus, length, phrase.node, start, after=after, deadline=deadline, note=phrase.note, wanted=phrase.wanted
    )


def count_in(phrase: Phrase) -> int | None:
    return read_count(phrase, phrase.plain["COUNT"]) if "COUNT" in phrase.plain else None


def read_count(phrase: Phrase, token: Token) -> int:
    if count := int(re.split(r"\D", token)[0] or 1):  # "a gpu" has no figure
        return count
    raise Misread("That is no GPUs at all.", phrase.with_swapped(token, "1 gpu"))


def length_in(phrase: Phrase) -> timedelta | None:
    """Rounded up to whole minutes."""
    if "LENGTH" not in phrase.plain:
        return None
    length = read_length(phrase.plain["LENGTH"])
    if not length:
        raise Misread(f"{quoted(phrase.plain['LENGTH'])} is no time at all.")
    return length + -length % MINUTE


def refuse_a_doubtful_offset(phrase: Phrase) -> None:
    """With no other length, "2 hours from now" may be when it starts, or for how long."""
    length = phrase.plain.get("LENGTH")
    if length and phrase.previous(length).type != "_FOR" and not phrase.end:
        found = FROM_A_NEAR_DAY.match(phrase.text, span(length)[0])
        if found and (found[1] == "week" or found[2] == "today"):  # "2 days from tomorrow" is nobody's name for a day
            raise _length_or_start(length, phrase.with_swapped(length, f"for {length}", f"starting {length}"))
    offset = phrase.begin.get("OFFSET")
    if offset is None or "LENGTH" in phrase.plain or phrase.previous(offset).type in ("_IN", *BEFORE_A_TIME):
        return
    if (hence := phrase.following(offset)).endswith("now"):
        raise _length_or_start(offset, phrase.with_merged([offset, hence], f"for {offset} now", f"in {offset}"))


def _length_or_start(token: Token, fixes: list[str]) -> Misread:
    return Misread(f"Is {quoted(token)} for how long, or when it starts?", fixes)


def _refuse_likely_slips(phrase: Phrase) -> None:
    refuse_a_doubtful_offset(phrase)
    begin, clock = phrase.begin, phrase.deadline.get("CLOCK")
    slurm = _SLURM_HOURS.fullmatch(begin.get("CLOCK", ""))
    if slurm and "LENGTH" not in phrase.plain and not phrase.end and phrase.previous(begin["CLOCK"]).type != "_AT":
        fixes = phrase.with_swapped(begin["CLOCK"], show_length(read_length(f"0-{slurm[0]}")))
        raise Misread(f"Is {quoted(slurm[0])} a time of day, or for how long?", fixes)
    if clock and begin and begin.keys() <= set(DAYS_BY_NAME) and not (phrase.after or has_day(phrase.deadline)):
        text = phrase.edited([(clock, " ".join([*begin.values(), clock])), *((token, "") for token in begin.values())])
        raise Misread("Is that the day of the deadline? A start would need a time of day.", [phrase.command(text)])


def _agreed_length(moments: Moments, start: datetime, end: datetime, stated: timedelta | None) -> timedelta:
    if end <= start:
        raise Misread("That ends before it starts.")
    if stated is None or stated == end - start:
        return end - start
    phrase = moments.phrase
    token = phrase.plain["LENGTH"]
    fixes = phrase.without(token)
    if (opens := phrase.begin.get("CLOCK")) in ("5", "10", "15", "20") and phrase.following(opens) == "to":
        fixes += phrase.with_swapped(opens, f"at {opens} minutes")  # "ten to six"
    if stated < end - start and not phrase.deadline:  # "2h between 1pm and 6pm" may be a window
        first, last = (show_instant(moment, moments.zone) for moment in (start, end))
        window = f"after {first} by {last}" if start > moments.now else f"by {last}"
        fixes.append(phrase.command(f"{phrase.plain.get('COUNT', '')} {token} {phrase.node or ''} {window}"))
    raise Misread(f"That says {quoted(token)}, but from its start to its end is {show_length(end - start)}.", fixes)
