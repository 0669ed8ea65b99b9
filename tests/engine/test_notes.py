"""The admins' one card a day."""

from tests.support.lab import moment


def test_the_days_notes_edit_one_card_and_the_next_day_has_its_own(lab):
    lab.run(None, "olvi-1", range(8))
    lab.wait("1h")
    card = lab.admin.reads("no_spare", at="09:10")
    lab.restart()
    lab.run("visitor", "olvi-2", range(5))
    lab.wait("5m")
    headings = [line for line in card.text.split("\n") if " CST · " in line]
    assert headings == [
        "10:02 CST · I can't reach the Unix account visitor",
        "09:10 CST · olvi-1 is short of a spare GPU",
    ]
    assert lab.unread() == []
    lab.at("tue 00:30")
    lab.ignore_unread()
    before = card.text
    lab.run("guest", "olvi-1", range(5))
    lab.wait("5m")
    assert (lab.admin.reads("unreachable", at="tue 00:32").view.title, card.text) == (
        "Notes for admins, Tue 12 Jan",
        before,
    )
    assert [m.created_at for m in lab.engine.mail.messages.tagged("#notes")] == [moment("tue 00:32")]


def test_a_busy_days_card_keeps_the_newest_notes_whole(lab):
    for number in range(30):
        job = lab.run(f"guest{number}", "olvi-1", range(5))
        lab.wait("3m")
        lab.stop(job)
    card = lab.admin.reads("unreachable")
    assert "guest29" in card.view.blocks[0].text and "guest0" not in card.text and len(card.view.blocks) <= 61
    assert card.text.count("I can't reach") == card.text.count("The message:")
