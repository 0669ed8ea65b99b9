"""The answer to /usage, and the digest."""

from collections import Counter
from datetime import datetime

from bot.chat.periods import Period, today
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.accounts import not_linked
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more
from bot.core.digest import Digest
from bot.core.history import Total

_MOST_NAMED = 3


def own_usage(voice: Voice, person: str, period: Period, own: Total, began: datetime | None, *more: Button) -> View:
    unlinked = () if voice.turn.state.accounts_of(person) else (*not_linked().blocks, *not_linked().buttons)
    facts = _facts(own) if any(own) else [Line("You reserved and used no GPUs.")]
    title = f"Your use, {_dates(voice, period)}"
    return view(title, *facts, _small_print(voice, period, began), *unlinked, *more, _dashboard(voice))


def all_usage(
    voice: Voice, period: Period, everyone: Total, holders: dict[str | None, Total], began: datetime | None
) -> View:
    rows = [Fact(voice.name(holder), _row(own)) for holder, own in list(holders.items())[:MOST_ROWS]]
    return view(
        f"Everyone's use, {_dates(voice, period)}",
        *([*_facts(everyone), Line("GPU-hours by person", "heading")] if rows else ["No GPUs were reserved or used."]),
        *rows,
        and_more(len(holders)),
        _small_print(voice, period, began),
        _dashboard(voice),
    )


def digest(voice: Voice, period: Period, week: Digest) -> View:
    title = f"The lab's week, {_dates(voice, period)}"
    if week.is_empty:
        return view(title, "No GPUs were reserved or used, and nothing went wrong.", _dashboard(voice))
    users = [(holder, own) for holder, own in week.holders.items() if own.used][:_MOST_NAMED]
    heaviest = ", ".join(f"{voice.name(holder)} ({_amount(own.used)})" for holder, own in users)
    nodes = [f"{node} ×{times}" if times > 1 else node for node, times in Counter(week.outages).most_common()]
    troubles = {
        "Breaches": (week.breaches, f"{week.escalations} escalated" if week.escalations else ""),
        "Disputes": (week.disputes, ""),
        "No-shows": (week.no_shows, "released unused"),
        "Node outages": (len(week.outages), ", ".join(nodes[:_MOST_NAMED] + ["…"] * (len(nodes) > _MOST_NAMED))),
        "Undelivered messages": (week.undelivered, ""),
    }
    counts = [Fact(label, f"{n} ({more})" if more else str(n)) for label, (n, more) in troubles.items() if n]
    absent = [label.lower() for label, (count, _) in troubles.items() if not count]
    busy = f"{week.held / week.known:.0%}: {_amount(week.held)} of {_hours(week.known)}" if week.known else "unknown"
    return view(
        title,
        Fact("Utilisation", busy),
        _reserved(week.everyone),
        Fact("Used most", heaviest) if heaviest else None,
        *counts,
        Line(f"No {' or '.join(filter(None, [', '.join(absent[:-1]), absent[-1]]))}.", "quiet") if absent else None,
        Button("Use by person", "/usage everyone " + ("7d" if period.last == today(voice.turn) else "last week")),
        _dashboard(voice),
    )


def _facts(own: Total) -> list[Fact | Line]:
    unreserved = own.used - own.used_reserved
    beyond = f", {_amount(unreserved)} of them unreserved" if own.reserved and unreserved >= 0.05 else ""
    return [Fact("Used", _hours(own.used) + beyond), _reserved(own)]


def _reserved(own: Total) -> Fact:
    if not own.reserved:
        return Fact("Reserved", "nothing")
    share = f"{_amount(own.used_reserved)} of them used ({own.used_reserved / own.reserved:.0%})"
    return Fact("Reserved", f"{_hours(own.reserved)}, {share}")


def _row(own: Total) -> str:
    reserved = (
        f" · reserved {_amount(own.reserved)}, {own.used_reserved / own.reserved:.0%} used" if own.reserved else ""
    )
    return f"used {_amount(own.used)}{reserved}"


def _hours(amount: float) -> str:
    return f"{_amount(amount)} GPU-hour" + ("" if _amount(amount) == "1" else "s")


def _amount(hours: float) -> str:
    return "under 0.1" if 0 < hours < 0.05 else f"{hours:,.0f}" if hours >= 100 else f"{hours:.1f}".removesuffix(".0")


def _dates(voice: Voice, period: Period) -> str:
    with_year = period.first.year != today(voice.turn).year
    return " – ".join(f"{day:%a} {day.day} {day:%b}" + f" {day.year}" * with_year for day in dict.fromkeys(period))


def _small_print(voice: Voice, period: Period, began: datetime | None) -> Line:
    zone = voice.turn.policy.timezone
    first = began.astimezone(zone).date() if began else period.first
    short = f" My records begin on {_dates(voice, Period(first, first))}." if first > period.first else ""
    return Line(f"Days are in {zone}. Time in which a node was not reporting is left out.{short}", "quiet")


def _dashboard(voice: Voice) -> Button | None:
    return Button("Dashboard", "/dashboard") if voice.turn.policy.url else None
