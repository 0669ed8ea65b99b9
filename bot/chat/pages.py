"""The commands that give out private links."""

from bot.chat import links
from bot.chat.call import Answer, Call
from bot.chat.grammar import normal
from bot.chat.text import Misread, quoted
from bot.chat.wording import pages

_MEANS_REVOKE = ("revoke", "off", "stop")


def dashboard(call: Call) -> Answer:
    call.args.nothing()
    turn, person = call.turn, call.ask.person
    if not turn.policy.url:
        return Answer("refused", pages.no_address(call.voice))
    url, until = links.dashboard_link(turn, person)
    return Answer("dashboard", pages.dashboard(call.voice, person, url, until), {"url": url}, private=True)


def calendar(call: Call) -> Answer:
    turn, person = call.turn, call.ask.person
    word = normal(call.args.text).removesuffix("please").strip(" ,")
    if word in _MEANS_REVOKE:
        had_one = turn.state.feeds.get(person) is not None
        turn.state.feeds.remove(person)
        return Answer("calendar_revoked", pages.revoked(had_one))
    if word:
        raise Misread(f"/calendar takes nothing, or “revoke”, not {quoted(word)}.", ["/calendar", "/calendar revoke"])
    if not turn.policy.url:
        return Answer("refused", pages.no_address(call.voice))
    url = links.feed_link(turn, person)
    return Answer("calendar", pages.calendar(url), {"url": url}, private=True)
