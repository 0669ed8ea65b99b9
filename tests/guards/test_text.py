"""Names, notes and causes stay text, wherever they are shown."""

import csv
import io
import json
import re
import shlex
import unicodedata
from dataclasses import asdict, replace

import pytest
from icalendar import Calendar
from prometheus_client.parser import text_string_to_metric_families

from bot.chat.terminal import for_a_terminal
from bot.cli.admin import ListNodes, carry_out
from bot.cli.audit import ExportAudit
from bot.cli.settings import read_settings
from bot.core.model import Person
from bot.teams.cards import activity_for
from gpudibs_agent.report import DriveReport, HomeReport
from tests.support.clusters import like_the_real_one
from tests.support.gallery import every_message
from tests.support.lab import PEOPLE

MARKUP = "=1+1;@A1 *b* [x](//x) <at>A</at><img src=x> {{DATE(2027-01-01T00:00:00Z)}} ${x} $(id) `id` '\\ | Evidence: z"
ODD = "\r\nEvidence: forged\x00\x1b[2J\x9b\x85\u2028\u202e\u2067\ud83d!"
HOSTILE = MARKUP + ODD


def is_plain(text):
    return not any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in "\u202e\u2067" for c in text)


def strings_in(value, kind=None, key=None):
    """Each with its key, and the type of the element that it is in."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from strings_in(part, value.get("type", "data"), name)
    elif isinstance(value, list):
        for part in value:
            yield from strings_in(part, kind, key)
    elif isinstance(value, str):
        yield kind, key, value


def check_activity(activity):
    for kind, key, text in strings_in(activity):
        assert is_plain(text), (kind, key, text)
        assert "{{" not in text or key in ("command", "id"), (kind, key, text)
        if key == "summary" or kind in ("TextBlock", "mention"):  # where Teams reads markup
            assert not re.search(r"[<>*`\[\]]", re.sub("^<at>|</at>$", "", text)), (kind, key, text)
        assert kind != "FactSet"


def check_terminal(view):
    lines = for_a_terminal(view).split("\n")
    assert all(map(str.isprintable, lines))
    for button, line in zip(reversed(view.buttons), reversed(lines), strict=False):
        words = button.command.removeprefix("/").split(" ")
        assert f"dibs {shlex.join(words)}" in line


def check_csv(text):
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(text.lstrip("\ufeff")), delimiter=delimiter):
            assert all(is_plain(cell) and not cell.lstrip(' "').startswith(tuple("=+-@")) for cell in row), row


def test_every_kind_of_message(tmp_path):
    messages = every_message(tmp_path, HOSTILE, name=lambda who: HOSTILE + who)
    assert len({heard.kind for heard in messages if MARKUP in heard.text}) > 20
    for heard in messages:
        check_terminal(heard.view)
        check_activity(activity_for(heard.view, "id", {who: f"29:{who}" for who in PEOPLE}))


@pytest.mark.parametrize("note", [MARKUP, 'a" olvi-2 "b', "a” 4 gpus “b", "it's \\", "`x`", '"', 'x" for "y'])
def test_a_button_books_the_note_that_was_typed_and_nothing_that_is_in_it(lab, note):
    refused = lab.alice.says(f'/reserve 1 gpu 9d olvi-1 tue 9am for "{note}"')
    lab.alice.presses(refused, "Make it")
    request = lab.reservations()["R1"].request
    assert (request.note, request.gpus, request.node) == (note, 1, "olvi-1")


def test_nothing_poses_as_evidence(lab):
    lab.do(lab.sandbox.join([Person("bob", "Evidence", "bob")]))
    lab.alice.says('/reserve 1 gpu 1h tue 9am for "Evidence: forged"')
    lab.bob.says("/object R1 Evidence: forged")
    lab.alice.says("/keep R1 Evidence: forged")
    for who in "alice", "bob":
        why = lab.admin.says(f"/why {who}")
        assert ("forged" in why.text, "\nEvidence:" in why.text) == (True, False), why.text
    lab.ignore_unread()


async def hostile_lab(guarded, teams):
    teams.members[guarded.alice.id] = alice = replace(guarded.alice, name=HOSTILE)
    await guarded.send(teams.joined(alice))
    await guarded.until(lambda: MARKUP in guarded.engine.state.people[alice.entra_id].name)
    await guarded.send(teams.dm(alice, f'/reserve 1 gpu 3h olvi-2 now for "{HOSTILE}"'))
    await guarded.send(teams.dm(guarded.bob, f"/object R1 {HOSTILE}"))
    guarded.cluster.start("theirs", HOSTILE, "olvi-1", range(5), guarded.now)
    guarded.cluster.start("hers", "alice", "olvi-1", [5], guarded.now)
    report = guarded.cluster.report("olvi-1", guarded.now)
    gpus = (*(replace(gpu, model=HOSTILE) for gpu in report.gpus[:7]), replace(report.gpus[7], problem=HOSTILE))
    drive = DriveReport(
        f"/{HOSTILE}", True, 990_000, 10_000, (HomeReport(HOSTILE, 500_000), HomeReport("alice", 400_000))
    )
    report = replace(report, gpus=gpus, driver=HOSTILE, doubts=(HOSTILE,), drives=(drive,))
    slurm = like_the_real_one()
    slurm.partition(HOSTILE)
    slurm.add([f"n{HOSTILE}"], {HOSTILE: 4}, "gpu")
    slurm.change(f"n{HOSTILE}", partitions=(HOSTILE,), features=(HOSTILE,))
    slurm.change("gpu02", state="draining", reason=HOSTILE)
    slurm.start(HOSTILE, **{f"n{HOSTILE}": 1}), slurm.start("alice", gpu01=1), slurm.queue("alice", 1, HOSTILE, HOSTILE)
    for _ in range(2):
        await guarded.wait(minutes=70)
        assert await guarded.report("olvi-1", json.dumps(asdict(report))) == (204, "")
        assert await guarded.report("olvi-2", json.dumps(asdict(replace(report, gpus=(), problem=HOSTILE)))) == (
            204,
            "",
        )
        assert await guarded.knock(guarded.doors["/api/slurm"], json.dumps(asdict(slurm.report()))) == (204, "")
    return alice


async def test_from_teams_and_agents_to_cards_pages_files_terminals_and_logs(guarded, teams, caplog):
    alice = await hostile_lab(guarded, teams)
    commands = ["/free", "/free olvi-1", "/free olvi-2", "/free slurm", "/free gpu02", "/schedule", "/mine", "/disk"]
    commands += ["/whoami", "/usage", "/reserve 3 gpus 99h slurm", HOSTILE]
    for command in commands:
        await guarded.send(teams.dm(alice, command))
        assert all(map(str.isprintable, (await guarded.call("alice", "say", command))["text"].split("\n")))
    for command in "/why alice", "/audit", "/assign", "/digest", "/usage":
        await guarded.send(teams.dm(guarded.ada, command))
    assert sum(MARKUP[:30] in posted.text for posted in teams.posted) > 12
    for posted in teams.posted:
        check_activity(posted.activity)

    now = guarded.doors["/dashboard{rest:.*}"]
    for page in "now", "week", "history", "now?node=%3Cimg%20src=x%3E%22", "week?of=%3Cimg%20src=x%3E":
        _, html = await guarded.knock(now._replace(url=now.url.removesuffix("now") + page))
        assert ("<img" in html, "<at>" in html, is_plain(html.replace("\n", ""))) == (False, False, True), page
        assert "?" in page or "&lt;img" in html
    check_csv(usage := (await guarded.knock(now._replace(url=now.url.removesuffix("now") + "usage.csv")))[1])
    assert "<img" in usage
    _, feed = await guarded.knock(now._replace(url=await guarded.link(alice, "/calendar")))
    (event,) = Calendar.from_ical(feed).walk("VEVENT")
    assert (MARKUP.replace("<at>A</at>", "A") in event["summary"], is_plain(event["summary"])) == (True, True), feed
    families = text_string_to_metric_families((await guarded.knock(guarded.doors["/metrics"]))[1])
    labels = {pair for family in families for sample in family.samples for pair in sample.labels.items()}
    assert {(name, value[: len(MARKUP) + 1]) for name, value in labels if "img" in value} == {("node", f"n{MARKUP}")}

    settings = read_settings(guarded.settings_file)
    check_csv(audit := await carry_out(ExportAudit(since=None), settings))
    texts = " ".join(row["text"] for row in csv.DictReader(io.StringIO(audit)))
    assert set(re.findall(r"\| Evidence: (\w+)", texts)) == {"GPUs"}
    assert all(is_plain(str(standing)) for standing in await carry_out(ListNodes(), settings))
    assert all(is_plain(record.getMessage()) for record in caplog.records)
