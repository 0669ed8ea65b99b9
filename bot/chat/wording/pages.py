"""The answers to /dashboard and /calendar."""

from datetime import datetime

from bot.chat.views import Button, Line, View, WebLink, view
from bot.chat.wording.voice import Voice


def dashboard(voice: Voice, person: str, url: str, until: datetime) -> View:
    is_admin = voice.turn.is_admin(person)
    whose = "everyone's" if is_admin else "your"
    demoted = person in voice.turn.policy.admins and not is_admin
    return view(
        "Your link to the dashboard",
        WebLink("Open the dashboard", url),
        Line(f"It works until {voice.at(until)}. Keep it to yourself: it shows {whose} usage.", "quiet"),
        Line("To see everyone's, ask me in Teams.", "quiet") if demoted else None,
    )


def calendar(url: str) -> View:
    return view(
        "Your reservations, in your calendar",
        "In Outlook's calendar, choose Add calendar, then Subscribe from web, and paste this address:",
        Line(url, "code"),
        Line("Outlook can take hours to show a change. Anyone with the address can read the feed.", "quiet"),
        WebLink("Download a one-off copy", url),
        Button("Revoke this address", "/calendar revoke"),
    )


def revoked(had_one: bool) -> View:
    if not had_one:
        return view("You have no calendar feed to revoke.", Button("Get one", "/calendar"))
    return view(
        "Your calendar feed is revoked",
        "Its address no longer works. Outlook keeps what it last read until you remove that calendar.",
        Button("Get a new address", "/calendar"),
        tone="good",
    )


def no_address(voice: Voice) -> View:
    return view(
        "I can't make links yet",
        f"I don't know my public address. Please ask {voice.admins()} to add it at the top of the settings file, "
        "and restart me:",
        Line('url = "https://gpudibs.example.edu"', "code"),
        Button("See the schedule here", "/schedule"),
        tone="warning",
    )
