import json
import os
import re
import subprocess
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.cli.settings import read_settings
from tests.support.activities import Team
from tests.support.tools import GPUDIBS

ADA, BOB, GROUP = (f"{digit * 8}-1111-2222-3333-444444444444" for digit in "abc")
SECRET = "aB3~s3cret.value_of-the.client"
URL = "https://gpus.lab.example"
QUERY = f"groupId={GROUP}&tenantId={Team.tenant_id}"
TEAM = f"https://teams.microsoft.com/l/team/{quote(Team.team_id)}/conversations?{QUERY}"
CHANNEL = f"https://teams.microsoft.com/l/channel/{quote(Team.channel_id)}/GPU%20talk?{QUERY}"
CLEAN = {"url": URL, "app_id": Team.app_id, "team": TEAM, "admin": ADA, "timezone": "America/New_York"}
SETTINGS = Path("gpudibs.toml")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GPUDIBS_SETTINGS", raising=False)


def init(*flags, **changes):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in (CLEAN | changes).items() if value is not None]
    return CliRunner().invoke(app, ["init", *options, *flags], catch_exceptions=False)


def at_a_terminal(*answers):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "w") as typist, os.fdopen(terminal) as stdin:
        print(*answers, sep="\n", file=typist, flush=True)
        return subprocess.run([GPUDIBS, "init"], stdin=stdin, capture_output=True, text=True, timeout=60)


def test_it_writes_the_settings_and_the_app_and_says_what_is_next(monkeypatch):
    monkeypatch.setenv("GPUDIBS_TEAMS_SECRET", SECRET)
    done = init("--admin", f"{BOB}, {ADA}", channel=CHANNEL, email_domain="Ada@Lab.Example", database='a "b"\\$c.db')
    settings = read_settings(None)
    policy, teams = settings.policy, settings.server.teams
    assert (policy.url, policy.admins, policy.email_domains) == (URL, {ADA, BOB}, {"lab.example"})
    assert (teams.tenant_id, teams.team_id, teams.channel_id) == (Team.tenant_id, Team.team_id, Team.channel_id)
    assert (str(policy.timezone), settings.server.database.name) == ("America/New_York", 'a "b"\\$c.db')
    with zipfile.ZipFile("gpudibs.zip") as package:
        assert json.loads(package.read("manifest.json"))["id"] == teams.app_id == Team.app_id
    assert (f"{URL}/api/messages" in done.output, SECRET in done.output + SETTINGS.read_text()) == (True, False)


def test_the_commented_rules_are_the_defaults():
    init()
    before = read_settings(None)
    text, rules = re.subn(r"(?m)^# (?=\w+ = )", "", SETTINGS.read_text())
    SETTINGS.write_text(text)
    assert (rules > 5, read_settings(None)) == (True, before)


@pytest.mark.parametrize(
    "pasted",
    [
        {"url": f" {URL}/api/messages/\u00a0"},
        {"url": "GPUS.lab.example"},
        {"app_id": f"{{{Team.app_id.upper()}}}\u200b"},
        {"team": f"<{TEAM.replace('&', '&amp;').replace('%3A', '%3a')}>"},
        {"team": f"https://mail-filter.example/?url={quote(TEAM, safe='')}&data=1"},
        {"team": f"https://teams.cloud.microsoft/l/channel/{quote(Team.team_id)}/General?{QUERY}"},
        {"team": Team.team_id, "tenant_id": Team.tenant_id},
        {"admin": f'["{ADA.upper()}"]'},
        {"timezone": "new york"},
    ],
    ids=str,
)
def test_what_people_paste_gives_the_same_file(pasted):
    init(settings="clean/gpudibs.toml", output="clean/app.zip")
    init(**pasted)
    assert SETTINGS.read_text() == Path("clean/gpudibs.toml").read_text()


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({"url": "http://gpus.lab.example"}, "--url: the URL must start with https://"),
        ({"url": TEAM}, "--url: the URL must hold no"),
        ({"url": SECRET}, "--url:"),
        ({"app_id": SECRET}, "--app-id: the app id must be a GUID"),
        ({"team": CHANNEL}, "does not hold the team's id"),
        ({"team": GROUP}, "Get link to team"),
        ({"team": "https://teams.microsoft.com/l/chat/19:abc@thread.v2/conversations"}, "a chat, not a team"),
        ({"team": Team.team_id}, "--tenant-id: must be an id"),
        ({"channel": CHANNEL.replace(GROUP, BOB)}, "in another team"),
        ({"admin": "ada@lab.example"}, "must be an Entra object id"),
        ({"admin": Team.app_id}, "not of a person"),
        ({"admin": " "}, "--admin: must be an id"),
        ({"email_domain": SECRET}, "--email-domain:"),
        ({"timezone": "America/Chicgo"}, "such as America/Chicago"),
        ({"timezone": "EST"}, "--timezone:"),
        ({"output": "gpudibs.toml"}, "different files"),
        ({"url": None, "admin": None}, "no terminal to ask in, so give --url, --admin"),
    ],
    ids=str,
)
def test_a_slip_is_named_and_nothing_is_written(slip, cause):
    done = init(**slip)
    assert (done.exit_code, SECRET in done.output, list(Path().iterdir())) == (1, False, [])
    assert cause in done.output


@pytest.mark.parametrize("name", ["gpudibs.toml", "gpudibs.zip"])
def test_a_file_is_replaced_only_by_force(name):
    Path(name).write_text("mine")
    assert (f"will not replace {name} without --force" in init().output, Path(name).read_text()) == (True, "mine")
    assert (init("--force").exit_code, Path(name).read_bytes() != b"mine") == (0, True)


def test_a_terminal_is_asked_before_a_file_is_replaced_and_again_after_a_slip():
    SETTINGS.write_text("mine")
    assert (at_a_terminal("").returncode, SETTINGS.read_text()) == (1, "mine")
    done = at_a_terminal("y", URL, SECRET, Team.app_id, CHANNEL, Team.team_id, Team.tenant_id, "", ADA, "", "Berlin")
    assert [line.split(":")[0].strip() for line in done.stderr.splitlines()] == ["--app-id", "--team"]
    settings = read_settings(None)
    assert (str(settings.policy.timezone), settings.server.teams.channel_id) == ("Europe/Berlin", Team.team_id)


def test_the_databases_folder_is_made():
    assert init(database="data/lab.db").exit_code == 0
    assert CliRunner().invoke(app, ["node", "add", "olvi-1"]).exit_code == 0
