"""The commands that sum up the past."""

import re

from bot.chat.call import Answer, Call, Inquiry
from bot.chat.grammar import normal
from bot.chat.periods import Period, read_period, today
from bot.chat.text import Misread
from bot.chat.views import Button
from bot.chat.wording import usage as wording
from bot.core.digest import sum_up
from bot.core.history import Past, Total, total
from bot.core.people import require_admin

_EVERYONE = re.compile(r"\b(?:everyone|everybody)(?:['’]s)?\b|\ball\b(?![ -]time| year| month| week)")
_OWN = re.compile(r"\b(?:me|my|mine)\b")


def usage(call: Call) -> Inquiry:
    person, voice, is_admin = call.ask.person, call.voice, call.turn.is_admin(call.ask.person)
    text, for_everyone = _EVERYONE.subn(" ", _OWN.sub(" ", normal(call.args.text)))
    text = " ".join(text.split())
    if call.ask.mentions or "@" in text:
        cause = "/usage shows your own use, and an admin everyone's. It takes no name."
        raise Misread(cause, ["/usage everyone" if is_admin else "/usage"])
    if for_everyone and not is_admin:
        where = ", and only in Teams" if call.ask.node else ""
        raise Misread(f"Only admins see everyone's use{where}. You can see your own.", [f"/usage {text}".strip()])
    period = read_period(text, today(call.turn), "/usage everyone" if for_everyone else "/usage")

    async def answer(past: Past) -> Answer:
        began = await past.began()
        data: dict[str, object] = {"first": period.first.isoformat(), "last": period.last.isoformat()}
        if for_everyone:
            summed, _, by_holder = await past.sums(*period)
            view = wording.all_usage(voice, period, summed, by_holder, began)
        else:
            summed = total(days := await past.days(*period, person))
            wider = [Button("Everyone's", f"/usage everyone {text}".strip())] * is_admin
            view = wording.own_usage(voice, person, period, summed, began, *wider)
            data["days"] = [{"day": day.day.isoformat()} | _for_programs(total([day])) for day in days]
        return Answer("usage", view, data | _for_programs(summed), private=True)

    return answer


def digest(call: Call) -> Inquiry:
    require_admin(call.turn, call.ask.person)
    call.args.nothing()
    period = Period.of_days(7, today(call.turn))

    async def answer(past: Past) -> Answer:
        week = await sum_up(past, *period, call.turn.policy.timezone)
        return Answer("digest", wording.digest(call.voice, period, week), private=True)

    return answer


def _for_programs(summed: Total) -> dict[str, float]:
    return {name: round(hours, 3) for name, hours in summed._asdict().items()}
