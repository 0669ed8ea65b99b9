"""The audit log, /why and /audit."""

import csv

from bot.cli.admin import carry_out
from bot.cli.audit import ExportAudit
from bot.cli.settings import read_settings
from bot.core.audit import Search


def logged(lab, **search):
    return list(reversed(lab.do(lab.engine.history.entries(Search(apart_from=("node_added",), **search)))))


def test_a_reservations_story_is_on_record_in_order(lab):
    lab.alice.says("/reserve 4 gpus 1h olvi-1 at 10am for ICML")
    lab.bob.says("/cancel R1")
    lab.admin.says("/extend R1 30m")
    lab.alice.runs("olvi-1", range(4))
    lab.wait("3h")
    assert [(e.kind, e.by, e.about) for e in logged(lab, topic="R1")] == [
        ("command", "alice", "alice"),
        ("announced", None, "#channel"),
        ("refused", "bob", "alice"),
        ("command", "admin", "alice"),
        ("decided", None, "alice"),
        ("starting", None, "alice"),
        ("ending", None, "alice"),
        ("ended", None, "alice"),
    ]
    assert "bob: /cancel R1 → Refused: R1 is alice's" in lab.admin.says("/audit r1").text
    lab.ignore_unread()


def test_questions_chatter_and_secrets_are_not_on_record(lab):
    for text in ("/free", "/mine", "/data is full again", "/reserve soonish", "/whoami"):
        lab.alice.says(text)
    code = lab.alice.says("/link").view.blocks[0].text.split()[-1]
    lab.call("asmith", "link", code)
    assert [entry.kind for entry in logged(lab)] == ["linked", "delivered"]
    assert not any(code[:5] in entry.text for entry in logged(lab))
    lab.ignore_unread()


def test_a_refused_booking_is_not_filed_under_the_next_ones_id(lab):
    assert lab.alice.says("/reserve 4 gpus 6h by 10am").kind == "refused"
    assert [(entry.kind, entry.topic) for entry in logged(lab)] == [("refused", None)]


def test_why_gives_the_evidence_as_it_was_and_the_delivery(lab):
    job = lab.alice.runs("olvi-1", range(5))
    lab.wait("5m")
    lab.stop(job)
    lab.wait("2h")
    for _ in range(4):
        lab.alice.says("/reserve 1 gpu 5m")
        lab.wait("6m")
    lab.restart()
    text = lab.admin.says("/why @Alice").text
    assert "Mon 11 Jan 09:02 CST · You're using 5 GPUs, and your limit is 4" in text
    assert (
        "Evidence: GPUs 0–4 on olvi-1 since Mon 11 Jan 09:00 CST · pid 1000 · account alice · linked by admin" in text
    )
    assert "Delivery: Delivered Mon 09:02 CST" in text
    assert lab.alice.says("/why").text == text
    lab.ignore_unread()


def test_only_admins_see_other_peoples_records(lab):
    for text in ("/why alice", "/why nobody-at-all", "/audit", "/assign x bob", "/exempt bob", "/assign"):
        assert "Only an admin" in lab.bob.says(text).text
    assert "only in Teams" in lab.admin.dibs("say", "audit").text


def test_what_was_seen_while_paused_can_be_read(lab):
    lab.admin.says("/pause")
    lab.alice.runs("olvi-1", range(5))
    lab.wait("1h")
    assert "Not sent to alice, while paused: You're using 5 GPUs" in lab.admin.says("/audit").text
    assert "an admin had paused" in lab.admin.says("/why alice").text
    assert len(logged(lab, kinds=("observed",))) == 1
    lab.ignore_unread()


def test_why_covers_an_account_that_is_linked_to_nobody(lab):
    lab.run("visitor", "olvi-1", range(5))
    lab.wait("5m")
    assert "Given up Mon 09:02 CST: linked to no member of the team" in lab.admin.says("/why visitor").text
    lab.ignore_unread()


def test_older_entries_are_a_button_away(make_lab):
    lab = make_lab(commands_per_minute=99)
    for hour in range(1, 12):
        lab.alice.says(f"/reserve 1 gpu 1h at {hour}pm")
        lab.alice.says(f"/cancel R{hour}")
    first = lab.admin.says("/audit alice")
    second = lab.admin.says(first.commands[0])
    lab.ignore_unread()
    assert (len(first.view.blocks), len(second.view.blocks), second.commands) == (21, 3, [])
    assert "at 1pm" in second.text and "at 1pm" not in first.text


async def test_why_takes_a_mention_and_shows_the_route(server, teams):
    namesake = teams.add_member("Alice Jones", sign_in="alice2@lab.example")
    await server.send(teams.joined(namesake))
    await server.until(lambda: server.engine.state.member(namesake.entra_id))
    teams.block(server.alice)
    await server.run("alice", "olvi-1", range(5))
    await server.wait(minutes=3)
    await server.settle()
    asking = teams.slash(server.ada, "why <at>Alice</at>")
    asking["entities"] = [{"type": "mention", "mentioned": {"id": server.alice.id, "name": "Alice"}}]
    (answer,) = await server.send(asking)
    assert "for their eyes only" in answer.text
    (answer,) = await server.send(teams.dm(server.ada, "why Alice"))
    assert "more than one person" in answer.text and "/why alice2@lab.example" in answer.text


async def test_the_whole_log_is_exported_as_text_while_serving(server, teams):
    await server.send(teams.dm(server.bob, 'reserve 1 gpu 1h at 3pm for "x;=1+1"'))
    await server.wait(days=1)
    await server.send(teams.dm(server.alice, "reserve 1 gpu 1h at 3pm"))
    settings = read_settings(server.settings_file)
    rows = list(csv.DictReader((await carry_out(ExportAudit(since=None), settings))[1:].splitlines()))
    (booking,) = (row for row in rows if row["by"] == "Bob")
    assert (booking["at"], booking["topic"], "x; '=1+1" in booking["text"]) == ("2027-01-11T09:00:00-06:00", "R1", True)
    recent = await carry_out(ExportAudit(since="2027-01-12T00:00"), settings)
    assert "Alice" in recent and "x; " not in recent


def test_why_is_not_for_the_shell_and_is_not_crowded_out(make_lab):
    lab = make_lab(commands_per_minute=999)
    lab.bob.runs("olvi-1", range(5))
    lab.wait("5m")
    for _ in range(40):
        lab.bob.says("/reserve 1 gpu 1h olvi-2 now")
        lab.bob.says("/release")
    text = lab.admin.says("/why bob").text
    assert "using 5 GPUs" in text and "Delivered Mon 09:02" in text and "R40 has started" in text
    assert lab.admin.dibs("say", "why").kind == "refused"
    lab.ignore_unread()


def test_maintenance_is_filed_under_its_node_and_a_link_under_its_person(lab):
    lab.admin.says("/maintenance olvi-2 wed 9am-1pm")
    lab.admin.says("/assign ghost alice")
    assert "M1" in lab.admin.says("/audit olvi-2").text and "ghost" in lab.admin.says("/audit alice").text
    lab.ignore_unread()
