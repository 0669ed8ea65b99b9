"""What one person can make the bot keep, and what a file can make it read."""

import json
import os
from pathlib import Path

import pytest

from bot.cli import settings, story
from bot.core import booking, runs, watches
from gpudibs_agent import relay
from gpudibs_agent.calls import Reply
from gpudibs_agent.shell.client import ask


def test_a_person_has_only_so_many_reservations_and_requests(lab, monkeypatch):
    monkeypatch.setattr(booking, "MOST_RESERVATIONS", 3)
    monkeypatch.setattr(booking, "MOST_REQUESTS", 2)
    titles = [lab.alice.says(f"/reserve {gpus} gpus 1h tue 9am").view.title for gpus in (8, 8, 8, 1, 1)]
    assert ("2 requests waiting" in titles[2], "3 reservations" in titles[4], len(lab.reservations())) == (
        True,
        True,
        3,
    )
    lab.alice.says("/cancel R1")
    assert [who.says("/reserve 1 gpu 1h tue 9am").kind for who in (lab.alice, lab.bob)] == ["booked"] * 2
    lab.ignore_unread()


def test_a_person_has_only_so_many_watches_and_jobs(lab, monkeypatch):
    monkeypatch.setattr(watches, "MOST_WATCHES", 2)
    monkeypatch.setattr(runs, "MOST_RUNS", 2)
    lab.alice.says("/reserve 1 gpu 1h olvi-1 tue 9am")
    assert [lab.alice.dibs("run", run=digit * 32).kind for digit in "1232"] == [
        "waiting",
        "waiting",
        "refused",
        "waiting",
    ]
    for node in "olvi-1", "olvi-2":
        lab.run(None, node, range(7))
    refused = [lab.bob.says(f"/watch 2 gpus {gb}gb").kind == "refused" for gb in (10, 20, 30, 20)]
    assert refused == [False, False, True, False]
    lab.ignore_unread()


def test_one_account_has_only_so_many_calls_in_a_minute(monkeypatch):
    monkeypatch.setattr(relay, "MAX_CALLS_A_MINUTE", 3)
    monkeypatch.setattr(relay, "_this_minute", lambda: minute)
    relay.start_relay(Path(os.environ["GPUDIBS_SOCKET"]), lambda call: Reply("done", "", {}))
    for minute in 1, 2:
        assert [ask("motd").kind for _ in range(4)] == ["done", "done", "done", "busy"], minute


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * (settings.MAX_BYTES + 1), "limit of 1 MiB"),
        ("admins = " + "[" * 9999, "nested too deeply"),
        ("a." * 99_999 + "a = 1", "nested too deeply"),
        ("[" + '"a" . ' * 99_999 + "a]", "nested too deeply"),
        ("max_gpus = " + "9" * 9999, "digits"),
        ("".join(f"key{number} = 1\n" for number in range(9999)), "key0: is not a setting"),
        ('"\\u001b[2J" = 1', "[2J: is not a setting"),
        ("max_gpus =\u00a04", "column 11): a no-break space"),
    ],
    ids=["large", "deep list", "deep key", "deep table", "long number", "many faults", "escape", "pasted"],
)
def test_bad_settings_get_a_short_refusal(tmp_path, text, cause):
    (file := tmp_path / "gpudibs.toml").write_text(text)
    with pytest.raises(settings.BadSettings) as refusal:
        settings.read_settings(file)
    said = str(refusal.value)
    assert (cause in said, len(said) < 2000, said.isprintable()) == (True, True, True), said[:300]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n" * (story.MAX_BYTES + 1), "limit of 32 MiB"),
        ("[" + "0," * story.MAX_LINE_CHARS, "line 1: is longer than"),
        ("[" * 9999, "line 1: recursion limit"),
        (json.dumps({f"\x1b{number}": 0 for number in range(9999)}), "line 1: at: Field required"),
    ],
    ids=["large", "long line", "deep", "many faults"],
)
def test_a_replay_file_past_a_limit_gets_a_short_refusal(tmp_path, text, cause):
    (file := tmp_path / "story.jsonl").write_text(text)
    with pytest.raises(story.BadStory) as refusal:
        story.read_story(str(file))
    said = str(refusal.value)
    assert (cause in said, len(said) < 2000, said.isprintable()) == (True, True, True), said[:300]


def test_pasted_settings_in_a_replay_file_read_as_clean_ones(tmp_path):
    nodes = {"Puma-1": {"model": "Tesla\u00a0V100S\x00"}}
    (file := tmp_path / "story.jsonl").write_text(json.dumps({"settings": {"timezone": " utc", "nodes": nodes}}))
    read = story.read_story(str(file))
    assert (read.policy.timezone.key, read.nodes["puma-1"].model) == ("UTC", "Tesla V100S")
