"""The admins' word on Unix accounts."""

import pytest


@pytest.mark.parametrize("text", ["asmith alice", "asmith to @Alice.", "Asmith = ALICE", "“asmith” alice"])
def test_an_assigned_accounts_jobs_are_its_persons(lab, text):
    lab.run("asmith", "olvi-1", range(3))
    lab.alice.runs("olvi-2", range(2))
    lab.wait("5m")
    assert "asmith: on olvi-1 now" in lab.admin.says("/assign").text
    assert lab.admin.says(f"/assign {text}").text == "The account asmith is now linked to alice."
    assert "using 5 GPUs" in lab.alice.reads("over_limit").text
    lab.restart()
    assert "An admin decides" in lab.alice.says("/unlink asmith").text
    assert "Every account" in lab.admin.says("/assign").text
    lab.ignore_unread()


def test_an_admin_can_take_an_account_from_whoever_linked_it(lab):
    lab.call("shared", "link", lab.bob.says("/link").view.blocks[0].text.split()[-1])
    lab.admin.says("/assign shared carol")
    assert lab.engine.state.holder_of("shared") == "carol"
    lab.admin.says("/assign shared off")
    assert lab.engine.state.holder_of("shared") == "unix:shared"
    lab.ignore_unread()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/assign asmith", "Who?"),
        ("/assign asmith zoe", "I know nobody called “zoe”"),
        ("/assign root alice", "sudo"),
        ("/assign bob alice", "The settings say"),
        ("/assign @alice asmith", "not the name of a Unix account"),
        ("/exempt alice bob", "I know nobody"),
    ],
)
def test_a_doubtful_assignment_changes_nothing(lab, text, cause):
    assert cause in lab.admin.says(text).text
    assert list(lab.engine.state.rulings) == []


async def test_an_admin_can_undo_a_link_by_sign_in_name(server, teams):
    await server.send(teams.dm(server.ada, "assign alice off"))
    assert server.engine.state.accounts_of(server.alice.entra_id) == []
    asking = teams.slash(server.ada, "assign <at>Bob</at> alice")
    asking["entities"] = [{"type": "mention", "mentioned": {"id": server.bob.id, "name": "Bob"}}]
    await server.send(asking)
    assert server.engine.state.accounts_of(server.bob.entra_id) == ["alice", "bob"]


def test_an_exempt_account_breaks_no_rule_but_its_gpus_are_not_free(lab):
    lab.admin.says("/exempt serving")
    lab.run("serving", "olvi-1", range(8))
    lab.restart()
    lab.wait("1d")
    assert (lab.free("olvi-1"), lab.unread()) == (([], 0), [])
    listed = lab.admin.says("/exempt")
    lab.ignore_unread()
    lab.admin.says(listed.commands[0])
    assert "Unix account serving" in lab.admin.reads("unreachable").text


def test_exempting_an_account_ends_its_breach(lab):
    lab.alice.runs("olvi-1", range(5))
    lab.wait("5m")
    card = lab.alice.reads("over_limit")
    lab.admin.says("/exempt alice")
    lab.wait("1d")
    assert "within the limit again" in card.text


def test_an_exempt_accounts_jobs_leave_its_person_their_limit(lab):
    lab.admin.says("/assign srv bob")
    lab.admin.says("/exempt srv")
    lab.run("srv", "olvi-1", range(4))
    assert "To use GPUs 0–3" in lab.bob.says("/free olvi-2").text
    assert lab.admin.says("/exempt list").commands == ["/exempt srv off"]
    lab.ignore_unread()
