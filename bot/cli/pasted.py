"""Reads answers as people paste them. No error repeats one, since the usual slip is to paste the client secret."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import unquote
from zoneinfo import available_timezones

from bot.teams.package import read_site
from bot.teams.settings import GUID

_WRAPPING = " \t\r\n\u00a0\u200b\ufeff\"'“”‘’<>{}[]"
_CONVERSATION = re.compile(r"19:[\w-]+@thread\.\w+", re.ASCII)
_DOMAIN = re.compile(r"([a-z\d-]+\.)+[a-z\d-]+", re.IGNORECASE)
_TEAM_HINT = 'In Teams, open the menu beside the team\'s name and choose "Get link to team"'


@dataclass(frozen=True)
class Link:
    id: str
    tenant: str | None
    group: str | None  # the same in the links to a team and to its channels


def bare(text: str) -> str:
    return text.strip(_WRAPPING)


def address(text: str) -> str:
    if "://" not in text and _DOMAIN.fullmatch(re.split("[:/]", text)[0]):
        text = f"https://{text}"
    return str(read_site(text)).rstrip("/")


def guid(text: str) -> str:
    if not re.fullmatch(GUID, text):
        raise ValueError("must be an id of the form 00000000-0000-0000-0000-000000000000")
    return text.lower()


def admins(text: str, *not_people: str) -> list[str]:
    if "@" in text:
        raise ValueError("must be an Entra object id, since a sign-in name can pass to someone else")
    ids = [guid(word) for word in _words(text) or [""]]
    if set(ids) & set(not_people):
        raise ValueError("that is the id of the bot, the team or the tenant, not of a person")
    return ids


def domains(text: str) -> list[str]:
    found = [word.rpartition("@")[2].lower() for word in _words(text)]
    if not all(map(_DOMAIN.fullmatch, found)):
        raise ValueError("must be the part after the @ of a sign-in name, such as example.edu")
    return found


def zone(text: str) -> str:
    names = {name.lower(): name for name in available_timezones() - {"localtime"}}
    # A city will do, but not an abbreviation: the zone called EST has no summer time.
    places = {key: name for key, name in names.items() if "/" in key or key == "utc"}
    places = {key.rpartition("/")[2]: places[key] for key in sorted(places, key=len, reverse=True)} | places
    typed = text.lower().replace(" ", "_")[:100]
    if typed in places and (typed == "utc" or "/" in typed or not places[typed].startswith("Etc/")):
        return places[typed]
    guesses = get_close_matches(typed, places, n=1, cutoff=0.8) if len(typed) > 4 else []
    raise ValueError(f"must be a zone's name, such as {places[guesses[0]] if guesses else 'America/Chicago'}")


def team(text: str) -> Link:
    link = _link(text, _TEAM_HINT)
    # A team shares its id with its General channel, and the links to its other channels do not hold it.
    if re.search(r"/l/(?!team/|channel/[^/]+/General(\?|$))", _decoded(text)):
        raise ValueError(f"that link does not hold the team's id. {_TEAM_HINT}")
    return link


def channel(text: str, of_team: Link) -> str:
    if not text:
        return of_team.id
    link = _link(text, 'In Teams, open the menu beside the channel\'s name and choose "Get link to channel"')
    if link.group and of_team.group and link.group != of_team.group:
        raise ValueError("that channel is in another team")
    return link.id


def _link(text: str, hint: str) -> Link:
    plain = _decoded(text)
    found = _CONVERSATION.search(plain)
    if not found or found[0].endswith(".v2"):
        raise ValueError(f"{'that is a chat, not a team' if found else 'must be a link from Teams'}. {hint}")
    return Link(found[0], _parameter(plain, "tenantId"), _parameter(plain, "groupId"))


def _decoded(text: str) -> str:
    return unquote(unquote(text))  # twice, for a link that a mail filter has wrapped in one of its own


def _parameter(link: str, name: str) -> str | None:
    found = re.search(rf"[?&;]{name}=({GUID.strip('^$')})", link)
    return found[1].lower() if found else None


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(bare, re.split(r"[\s,;]+", text)))))
