"""Objections, from the first ping to an admin's last word."""

import pytest


@pytest.fixture
def objected(lab):
    """Alice has 12:00 to 18:00 on olvi-1. Returns her DM about Bob's objection."""
    lab.alice.says("/reserve 4 gpus 6h")
    lab.at("09:30")
    lab.bob.presses(lab.channel[0], "Object", "demo at 2pm")
    return lab.alice.reads("objection", at="09:30")


def test_the_owner_is_pinged_and_the_card_says_who_is_next(lab, objected):
    card, mention = lab.channel
    assert (mention.kind, mention.view.mentions) == ("mention", ["alice"])
    assert "bob: demo at 2pm" in card.text
    assert "Next: alice to answer by Mon 11:30 CST." in card.text
    assert lab.slot("R1") == "olvi-1 mon 12:00 to mon 18:00"


@pytest.mark.parametrize(
    ("offer", "outcome"),
    [
        ("Later", ("olvi-1 mon 18:00 to tue 00:00", 4, "scheduled")),
        ("olvi-2", ("olvi-2 mon 12:00 to mon 18:00", 4, "scheduled")),
        ("Shrink", ("olvi-1 mon 12:00 to mon 18:00", 2, "scheduled")),
        ("Cancel", ("olvi-1 mon 12:00 to mon 18:00", 4, "cancelled")),
        ("Keep", ("olvi-1 mon 12:00 to mon 18:00", 4, "scheduled")),
    ],
)
def test_each_offer_works_once_and_answers_the_objection(lab, objected, offer, outcome):
    (button,) = (button for button in objected.view.buttons if button.title.startswith(offer))
    assert lab.alice.says(button.command, card=objected.id).kind != "refused"
    assert lab.alice.says(button.command, card=objected.id).kind == "refused"
    lab.bob.reads("objection_answered", at="09:30")
    assert (lab.slot("R1"), lab.reservations()["R1"].gpus, lab.status("R1")) == outcome
    assert objected.commands == []
    lab.at("11:45")


def test_offers_go_round_what_is_booked_and_keep_to_a_deadline(lab):
    lab.carol.says("/reserve 4 gpus olvi-1 6pm-8pm")
    lab.dave.says("/reserve 4 gpus olvi-2 noon-11pm")
    lab.alice.says("/reserve 4 gpus 6h olvi-1 by tue 3am")
    lab.bob.says("/object R3")
    assert lab.alice.reads("objection").commands[:2] == ["/move R3 2027-01-11 20:00 UTC-6", "/resize R3 2"]


def test_silence_gives_the_admins_one_dispute_with_both_sides(lab, objected):
    lab.restart()
    lab.at("11:40")
    dispute = lab.admin.reads("dispute", at="11:30")
    assert "admin to decide" in lab.channel[0].text
    assert lab.bob.says("/escalate").kind == "refused"
    lab.alice.says("/keep my advisor is waiting")
    lab.bob.reads("objection_answered")
    assert all(words in dispute.text for words in ("demo at 2pm", "my advisor is waiting", "R1 gave full notice"))


def test_silence_counts_waking_time_while_the_bot_is_up(make_lab):
    lab = make_lab("20:30")
    lab.alice.says("/reserve 4 gpus 6h wed 9am")
    lab.bob.says("/object")
    lab.alice.reads("objection")
    lab.at("21:00")
    lab.restart(down_for="45m")
    lab.at("tue 12:00")
    lab.admin.reads("dispute", at="tue 09:15")


def test_an_admins_ruling_is_the_last_word(lab, objected):
    lab.alice.says("/keep R1 booked first")
    lab.bob.presses(lab.bob.reads("objection_answered"), "Escalate")
    dispute = lab.admin.reads("dispute", at="09:30")
    lab.admin.presses(dispute, "Keep", "She did")
    assert "She did" in lab.bob.reads("objection_answered").text
    lab.alice.reads("upheld")
    assert dispute.commands == []
    assert {lab.bob.says(f"/{verb} R1").kind for verb in ("object", "escalate", "withdraw")} == {"refused"}


def test_a_withdrawn_objection_goes_nowhere(lab, objected):
    lab.bob.says("/withdraw")
    assert ("withdrawn" in objected.text, "demo" in lab.channel[0].text) == (True, False)
    lab.alice.says("/move R1 6pm")
    lab.at("17:00")
    assert lab.unread() == []


def test_who_may_object_and_answer(lab, objected):
    assert "your own" in lab.alice.says("/object R1").text
    assert "already objected" in lab.bob.says("/object R1 again").text
    assert {lab.carol.says(f"/{verb} R1").kind for verb in ("keep", "withdraw", "escalate")} == {"refused"}
    assert lab.bob.says("/keep R1").kind == "refused"
    lab.carol.says("/object R1 me too")
    assert "bob and carol object" in lab.alice.reads("objection").text
    lab.alice.says("/resize R1 3")
    lab.bob.reads("objection_answered"), lab.carol.reads("objection_answered")


def test_withdrawing_and_objecting_again_cannot_go_on_for_ever(lab, objected):
    for _ in range(5):
        lab.bob.says("/withdraw R1")
        last = lab.bob.says("/object R1")
    assert (len(lab.alice.unread), "several times" in last.text) == (2, True)
    lab.ignore_unread()


def test_an_objection_ends_with_its_reservation(lab):
    lab.alice.says("/reserve 2 gpus 20m")
    lab.alice.reads("starting")
    lab.bob.says("/object R1")
    assert lab.alice.reads("objection").commands == ["/resize R1 1", "/release R1", "/keep R1"]
    lab.at("12:00")
    assert "already over" in lab.carol.says("/object R1").text


def test_a_trifling_change_does_not_take_a_dispute_from_the_admins(lab, objected):
    lab.bob.says("/escalate")
    dispute = lab.admin.reads("dispute")
    lab.alice.says("/extend 1m")
    answer = lab.bob.reads("objection_answered")
    assert ("still with the admins" in answer.text, "/keep R1" in dispute.commands) == (True, True)
    lab.bob.presses(answer, "That's fine")
    assert dispute.commands == []


def test_a_ruling_does_not_cover_later_changes(lab, objected):
    lab.admin.says("/keep R1")
    lab.ignore_unread()
    lab.alice.says("/extend 5d")
    lab.bob.says("/object R1")
    lab.alice.reads("objection")
