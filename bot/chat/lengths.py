"""Lengths of time, as people write them: 6h, 90 min, 1h30, 1.5 days, an hour and a half, 1-12:00:00."""

import re
from datetime import timedelta

from bot.chat.numbers import in_digits
from bot.core.clock import DAY, HOUR, MINUTE

_SECOND = timedelta(seconds=1)
_UNITS = {"f": 14 * DAY, "w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": _SECOND}
_UNIT = "(?:fortnights?|weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])"
_IN_FIGURES = "1/[234]|2/3|3/4"
_FRACTION = rf"(?:(?:an?|1)[ -])?half|(?:(?:a|[123])[ -])?quarters?|{_IN_FIGURES}"
_PIECE = re.compile(
    rf"(?:(?:(?P<whole>\d{{1,5}})(?:[ -]and[ -]| (?=\d/)))?(?P<fraction>{_FRACTION})(?: of)?(?:[ -]an?(?=[ -]))?"
    r"|(?P<number>\d{1,5}(?:\.\d{1,4})?|\.\d{1,4})|an?(?= ))"
    rf"(?: more| extra| additional)?[ -]?(?P<unit>{_UNIT})(?:\.(?!\S))?"
    rf"(?: and (?P<rest>{_FRACTION})(?![a-z]| (?:of )?(?:an? )?{_UNIT}))?"
    r"(?!:|\d++(?![\d.]* ?[wdhms]))"
)
_SLURM = re.compile(r"(\d{1,3})-(\d\d?):([0-5]\d):([0-5]\d)(?![a-z0-9:])")
_HOURS_AND_MINUTES = re.compile(r"(\d{1,3})h([0-5]\d)(?![a-z0-9:]|\.\d| (?:minutes?|mins?|m)\b)")
_BETWEEN_PIECES = re.compile(",? ?(?:and )?")
_LOOSE_MINUTES = re.compile(" (?:and )?([1-5][05])")
_WHOLE_HOURS = re.compile(r"(?<![\d./])(?:\d+|^an)(?: (?:hours?|hrs?)|(?P<terse> ?(?:h|hrs?)))$")


def length_at(text: str, start: int) -> tuple[timedelta, int] | None:
    """The length that begins at `start`, and where it ends."""
    if slurm := _SLURM.match(text, start):
        days, hours, minutes, seconds = map(int, slurm.groups())
        return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds), slurm.end()
    if short := _HOURS_AND_MINUTES.match(text, start):
        return int(short[1]) * HOUR + int(short[2]) * MINUTE, short.end()
    total, end, previous = timedelta(), start, timedelta.max
    # Units come largest first, so that "in 3 hours 6h" is two lengths rather than one of nine hours.
    while (piece := _PIECE.match(text, start)) and (unit := _UNITS[piece["unit"][0]]) < previous:
        total, end, previous = total + _amount(piece) * unit, piece.end(), unit
        gap = _BETWEEN_PIECES.match(text, end)
        start = gap.end() if gap else end
    return None if previous == timedelta.max else (total, end)


def read_length(text: str) -> timedelta:
    """Raises ValueError unless all of `text` is a length."""
    text = in_digits(text)
    if found := length_at(text, 0):
        length, end = found
        if end == len(text):
            return length
        if minutes := loose_minutes(text[:end], text[end:]):
            return length + minutes
    raise ValueError("must be a length such as 90s, 10m, 3h or 7d")


def loose_minutes(length: str, rest: str) -> timedelta | None:
    """The 10 of "2 hours 10". Only a round figure counts, since any other is as likely a count or an hour."""
    found = _LOOSE_MINUTES.fullmatch(rest)
    hours = found and _WHOLE_HOURS.search(length)
    if not (found and hours) or (hours["terse"] and int(found[1]) < 24):  # "6h 10" may well mean at 10
        return None
    return int(found[1]) * MINUTE


def show_length(length: timedelta) -> str:
    """Text that `read_length` reads back, such as 1d 6h."""
    parts = []
    for unit in "dhms":
        count, length = divmod(length, _UNITS[unit])
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts) or "0m"


def _amount(piece: re.Match[str]) -> float:
    amount = int(piece["whole"] or 0) + _share(piece["fraction"]) if piece["fraction"] else float(piece["number"] or 1)
    return amount + (_share(piece["rest"]) if piece["rest"] else 0)


def _share(fraction: str) -> float:
    above = int(fraction[0]) if fraction[0].isdigit() else 1
    return above / (2 if "half" in fraction else 4 if "quarter" in fraction else int(fraction[-1]))
