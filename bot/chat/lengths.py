"""Lengths of time, as people write them: 6h, 90 min, 1h30, 1.5 days, half an hour, 1-12:00:00."""

import re
from datetime import timedelta

NUMBER_WORDS = {"an": 1, "a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
NUMBER_WORDS |= {"seven": 7, "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12}
WORD_NUMBER = rf"(?:{'|'.join(NUMBER_WORDS)})(?= )"

_UNITS = {
    "weeks": "weeks?|wks?|w",
    "days": "days?|d",
    "hours": "hours?|hrs?|h",
    "minutes": "minutes?|mins?|m",
    "seconds": "seconds?|secs?|s",
}
_AMOUNT = rf"\d{{1,5}}(?:\.\d{{1,4}})?|\.\d{{1,4}}|half an?(?= )|{WORD_NUMBER}"
_PARTS = [rf"(?:{_AMOUNT}) ?(?:{unit})(?![a-z])" for unit in _UNITS.values()]
# Units come largest first, so that "in 3 hours 6h" is two lengths rather than one of nine hours.
_DESCENDING = "|".join(
    part + "".join(rf"(?:(?: and | )?{smaller})?" for smaller in _PARTS[i + 1 :]) for i, part in enumerate(_PARTS)
)
_SLURM = r"(\d{1,3})-(\d\d?):([0-5]\d):([0-5]\d)"
_HOURS_AND_MINUTES = r"(\d{1,3})h([0-5]\d)"
LENGTH = rf"(?:{_SLURM}|{_HOURS_AND_MINUTES}|{_DESCENDING})(?![a-z0-9:])"


def read_length(text: str) -> timedelta:
    """Raises ValueError unless all of `text` is a length."""
    if not re.fullmatch(LENGTH, text):
        raise ValueError("must be a length such as 90s, 10m, 3h or 7d")
    if slurm := re.fullmatch(_SLURM, text):
        days, hours, minutes, seconds = map(int, slurm.groups())
        return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    if short := re.fullmatch(_HOURS_AND_MINUTES, text):
        return timedelta(hours=int(short[1]), minutes=int(short[2]))
    found = {name: re.search(rf"({_AMOUNT}) ?(?:{unit})(?![a-z])", text) for name, unit in _UNITS.items()}
    return timedelta(**{name: _amount(match[1]) for name, match in found.items() if match})


def show_length(length: timedelta) -> str:
    """Text that `read_length` reads back, such as 1d 6h."""
    rest, parts = int(length.total_seconds()), []
    for unit, seconds in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, rest = divmod(rest, seconds)
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts) or "0m"


def _amount(text: str) -> float:
    return 0.5 if text.startswith("half") else NUMBER_WORDS.get(text) or float(text)
