"""The docs and the app's menu say what the code does."""

import json
import re
import tomllib
from dataclasses import fields

from bot.chat.commands import COMMANDS
from bot.cli.sandbox import OLVI_ZONE
from bot.cli.settings import Server, read_policy
from bot.core.policy import Policy
from bot.teams.settings import TeamsSettings
from tests.support.tools import ROOT


def rows(page, pattern):
    return re.findall(pattern, (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE)


def test_the_menu_lists_everyones_commands():
    menu = [{"title": name, "description": c.summary} for name, c in COMMANDS.items() if c.in_menu]
    lists = json.loads((ROOT / "manifest/manifest.json").read_bytes())["bots"][0]["commandLists"]
    assert [each["commands"] for each in lists] == [menu, menu]


def test_the_docs_list_every_command():
    assert rows("commands.md", r"^\| `(/.*)` \| (.*) \|$") == [(c.example, c.summary) for c in COMMANDS.values()]


def test_every_example_of_a_reservation_books(make_lab):
    lab = make_lab(commands_per_minute=999)
    for part, examples in rows("reserving.md", r"^\| ([A-Z][a-z ]+) \| (`.*?) \|"):
        for example in re.findall("`(.*?)`", examples):
            length = "" if part in ("Length", "Range or end") else "2h"
            assert lab.alice.says(f"/reserve {length} {example}").kind == "booked", example
            lab.alice.says("/cancel")
    assert len(lab.reservations()) > 25
    lab.ignore_unread()


def test_the_docs_list_every_setting_with_its_default():
    documented = dict(rows("settings.md", r"^\| `(\w+)` \| (?:`(.*?)` )?"))
    rules = {field.name for field in fields(Policy)}
    assert documented.keys() == rules | Server.model_fields.keys() | TeamsSettings.model_fields.keys()
    defaults = tomllib.loads("\n".join(f"{key} = {value}" for key, value in documented.items() if value))
    assert read_policy({key: defaults.pop(key) for key in rules & defaults.keys()}, OLVI_ZONE) == Policy(OLVI_ZONE)
    assert Server(**defaults) == Server()
