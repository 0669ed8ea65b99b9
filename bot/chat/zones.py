"""Time zones: UTC+1, CET, ET, Europe/Oslo, AoE."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.chat.text import Misread, quoted
from bot.core.clock import HOUR

_NEW_YORK, _CHICAGO, _DENVER, _LOS_ANGELES = (
    f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")
)
_REGIONS = {"et": _NEW_YORK, "ct": _CHICAGO, "mt": _DENVER, "pt": _LOS_ANGELES, "aet": "Australia/Sydney"}
_REGIONS_IN_WORDS = {"eastern": _NEW_YORK, "central": _CHICAGO, "mountain": _DENVER, "pacific": _LOS_ANGELES}
# Hours from UTC in winter and in summer. People type either name all year, and often mean the region's clocks.
_SEASONAL: dict[str, dict[str, float]] = {
    _NEW_YORK: {"est": -5, "edt": -4},
    _CHICAGO: {"cst": -6, "cdt": -5},
    _DENVER: {"mst": -7, "mdt": -6},
    _LOS_ANGELES: {"pst": -8, "pdt": -7},
    "America/Anchorage": {"akst": -9, "akdt": -8},
    "America/Halifax": {"ast": -4, "adt": -3},
    "Europe/London": {"bst": 1},
    "Europe/Berlin": {"cet": 1, "cest": 2},
    "Europe/Athens": {"eet": 2, "eest": 3},
    "Australia/Sydney": {"aest": 10, "aedt": 11},
    "Australia/Adelaide": {"acst": 9.5, "acdt": 10.5},
    "Pacific/Auckland": {"nzst": 12, "nzdt": 13},
}
_SEASONS = {name: (region, hours) for region, names in _SEASONAL.items() for name, hours in names.items()}
_FIXED: dict[str, tuple[float, ...]] = {
    **{"aoe": (-12,), "gmt": (0,), "hst": (-10,), "brt": (-3,), "sast": (2,), "msk": (3,), "pkt": (5,)},
    **{"hkt": (8,), "sgt": (8,), "awst": (8,), "jst": (9,), "kst": (9,)},
    # China, Arabia, and India, Israel or Ireland.
    **{"cst": (8,), "ast": (3,), "ist": (5.5, 2, 1)},
}
_OFFSET = r"(?:\d\d[0-5]\d|\d\d?(?::[0-5]\d)?)"
ZONE = re.compile(
    rf"(?:(?:utc|gmt)(?: ?[+-]{_OFFSET}(?! ?[ap]\.?m\b))?|(?<=\d)z|anywhere on earth"
    # A sign straight after a clock is a range, unless the clock is in ISO form.
    r"|(?:(?<=t\d\d:\d\d)|(?<=:\d\d:\d\d)|(?<=\.\d{3})|(?<=\.\d{6}))[+-]\d\d:?[0-5]\d"
    r"|(?<=:\d\d )[+-]\d\d[0-5]\d|\+\d\d:[0-5]\d"
    r"|(?:africa|america|asia|atlantic|australia|europe|indian|pacific|us)(?:/[a-z_]{1,30}){1,2}"
    rf"|(?:{'|'.join(_REGIONS_IN_WORDS)})(?: time)?(?![-_.]\w)"
    rf"|{'|'.join(_REGIONS | _SEASONS | _FIXED)})(?![a-z0-9:])"
)


def is_anywhere_on_earth(name: str | None) -> bool:
    return name in ("aoe", "anywhere on earth")


def possible_zones(name: str, home: tzinfo, now: datetime) -> list[tzinfo]:
    """Every zone that someone who lives in `home` could mean. They may well agree on a given day."""
    name = "aoe" if is_anywhere_on_earth(name) else name.removesuffix(" time")
    if "/" in name:
        try:
            return [ZoneInfo(name.title().replace("Us/", "US/"))]
        except (ZoneInfoNotFoundError, OSError):
            raise _unknown(name) from None
    if region := _REGIONS.get(name) or _REGIONS_IN_WORDS.get(name):
        return [ZoneInfo(region)]
    if name not in _SEASONS and name not in _FIXED:
        return [_numbered(name)]
    zones: list[tzinfo] = [timezone(hours * HOUR) for hours in _FIXED.get(name, ())]
    if name in _SEASONS:
        region, hours = _SEASONS[name]
        zones = [ZoneInfo(region), timezone(hours * HOUR), *zones]
    for month in (1, 7):
        local = datetime(now.year, month, 15, tzinfo=home)
        if (local.tzname() or "").lower() == name:
            own = timezone(local.utcoffset() or timedelta())
            return [home, own] if own in zones else [home, *zones]
    return zones


def _numbered(name: str) -> tzinfo:
    found = re.search(r"([+-])(\d\d?):?(\d\d)?$", name)
    if found is None:
        return UTC
    if int(found[2]) > 14:
        raise _unknown(name)
    return timezone(timedelta(hours=int(found[2]), minutes=int(found[3] or 0)) * (-1 if found[1] == "-" else 1))


def _unknown(name: str) -> Misread:
    return Misread(f"There is no such time zone as {quoted(name)}. Write it like CET or UTC+1.")
