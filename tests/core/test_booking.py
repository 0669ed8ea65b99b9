"""Changing, approving and listing reservations."""


def test_a_card_follows_its_reservation_to_the_end(lab):
    lab.alice.says("/reserve 3 gpus 2h at 1pm for ICML")
    (card,) = lab.channel
    assert (card.view.mentions, "ICML" in card.text) == (["alice"], True)
    assert "Mon 11 Jan 13:00–15:00 CST" in card.text
    lab.at("13:00")
    lab.alice.reads("starting", at="13:00")
    assert card.commands == ["/release R1", "/object R1"]
    lab.alice.runs("olvi-1", range(3))
    lab.at("15:00")
    lab.alice.reads("ending", at="14:30")
    assert ("Ended" in card.text, card.commands, lab.channel) == (True, [], [card])


def test_two_reservations_never_get_the_same_gpus_and_picks_follow_their_owner(lab):
    lab.alice.says("/reserve 2 gpus 1h olvi-1")
    lab.bob.says("/reserve 2 gpus 1h olvi-1")
    alices, bobs = lab.alice.reads("starting"), lab.bob.reads("starting")
    assert ("DEVICES=0,1" in alices.text, "DEVICES=2,3" in bobs.text) == (True, True)
    lab.alice.runs("olvi-1", [2, 7])
    assert ("DEVICES=2,7" in alices.text, "DEVICES=0,3" in bobs.text) == (True, True)
    assert "DEVICES=1,4,5" in lab.carol.says("/free olvi-1").text


def test_only_the_owner_or_an_admin_changes_a_reservation(lab):
    lab.alice.says("/reserve 3 gpus 6h")
    for command in ("/cancel R1", "/release R1", "/move R1 4pm", "/cancel"):
        assert lab.bob.says(command).kind == "refused"
    assert lab.status("R1") == "scheduled"
    lab.admin.says("/cancel r1")
    assert lab.status("R1") == "cancelled"
    assert "Cancelled by admin" in lab.alice.reads("decided").text


def test_cancelling_an_active_reservation_ends_it_now_and_only_once(lab):
    lab.alice.says("/reserve 1 gpu 3h")
    lab.alice.reads("starting")
    lab.alice.runs("olvi-1", [0])
    lab.at("09:45")
    lab.alice.says("/cancel")
    lab.at("10:00")
    again = lab.alice.says("/cancel R1").text
    assert ("already over" in again, "Released by alice" in again) == (True, True)
    assert "There is no R2" in lab.alice.says("/cancel R2").text
    assert (lab.status("R1"), lab.slot("R1")) == ("ended", "olvi-1 mon 09:00 to mon 09:45")


def test_the_id_is_needed_when_two_could_be_meant(lab):
    lab.alice.says("/reserve 1 gpu 1h at 2pm")
    lab.alice.says("/reserve 1 gpu 1h at 4pm")
    assert lab.alice.says("/cancel").commands == ["/cancel R1", "/cancel R2"]
    assert lab.alice.says("/release").kind == "refused"


def test_ids_go_on_after_a_restart_and_a_refusal_takes_none(lab):
    lab.alice.says("/reserve 3 gpus 6h")
    lab.alice.says("/cancel")
    lab.alice.says("/reserve 3 gpus 6h at 8")
    lab.restart()
    lab.alice.says("/reserve 3 gpus 6h")
    assert list(lab.reservations()) == ["R1", "R2"]


def test_a_move_must_fit_and_keeps_the_node_unless_told(lab):
    lab.alice.says("/reserve 4 gpus olvi-1 1pm-3pm")
    lab.bob.says("/reserve 4 gpus olvi-1 4pm-6pm")
    no = lab.alice.says("/move R1 3pm")
    assert (no.kind, lab.slot("R1")) == ("refused", "olvi-1 mon 13:00 to mon 15:00")
    lab.alice.says("/move to 2pm")
    assert lab.slot("R1") == "olvi-1 mon 14:00 to mon 16:00"
    lab.alice.says("/move R1 to olvi-2")
    assert lab.slot("R1") == "olvi-2 mon 14:00 to mon 16:00"
    lab.alice.says(no.commands[0])
    assert lab.slot("R1") == "olvi-1 mon 18:00 to mon 20:00"


def test_a_large_request_holds_nothing_until_it_is_approved(lab):
    lab.alice.says("/reserve 8 gpus 4h olvi-1")
    request = lab.admin.reads("approval_request")
    assert (lab.status("R1"), lab.reservations()["R1"].slot) == ("pending", None)
    lab.bob.says("/reserve 1 gpu olvi-1 12pm-1pm")
    assert lab.alice.says("/approve R1").kind == "refused"
    lab.at("10:00")
    lab.admin.presses(request, "Approve")
    assert lab.slot("R1") == "olvi-1 mon 13:00 to mon 17:00"
    assert "approved by admin" in lab.alice.reads("decided").text
    assert request.commands == []


def test_an_approval_that_no_longer_fits_offers_alternatives(lab):
    lab.alice.says("/reserve 6 gpus 2h olvi-1 at 2pm")
    lab.admin.reads("approval_request")
    lab.bob.says("/reserve 2 gpus 2h olvi-1 at 2pm")
    no = lab.admin.says("/approve")
    assert (no.kind, lab.status("R1")) == ("refused", "pending")
    lab.admin.presses(no, "5 GPUs")
    lab.alice.reads("decided")
    assert (lab.reservations()["R1"].gpus, lab.slot("R1")) == (5, "olvi-1 mon 14:00 to mon 16:00")


def test_a_denial_carries_its_reason_to_the_owner(lab):
    lab.alice.says("/reserve 6 gpus 2h")
    lab.admin.presses(lab.admin.reads("approval_request"), "Deny", "Deadline week")
    assert "Deadline week" in lab.alice.reads("decided").text
    assert lab.status("R1") == "cancelled"


def test_silence_cancels_a_request_at_its_start_or_after_two_days(lab):
    lab.alice.says("/reserve 6 gpus 2h at 2pm")
    lab.bob.says("/reserve 6 gpus 2h now")
    lab.admin.reads("approval_request"), lab.admin.reads("approval_request")
    lab.at("thu 09:00")
    assert "Lapsed" in lab.alice.reads("decided", at="14:00").text
    lab.bob.reads("decided", at="wed 09:00")


def test_booking_past_the_total_needs_approval(make_lab):
    lab = make_lab(max_booked=30)
    lab.alice.says("/reserve 3 gpus 10h")
    lab.alice.says("/reserve 1 gpu 1h tomorrow 9am")
    assert [lab.status("R1"), lab.status("R2")] == ["scheduled", "pending"]
    assert "30 GPU-hours" in lab.admin.reads("approval_request").text


def test_an_admins_own_approval_is_announced_as_such(lab):
    lab.admin.says("/reserve 6 gpus 2h")
    lab.admin.presses(lab.admin.reads("approval_request"), "Approve")
    assert "self-approved" in lab.channel[0].text


def test_mine_and_schedule_list_in_order_of_start(lab):
    lab.alice.says("/reserve 1 gpu 1h olvi-2 at 4pm")
    lab.bob.says("/reserve 1 gpu 1h olvi-1 at 2pm")
    lab.alice.runs("olvi-1", [5])
    mine, everyone = lab.alice.says("/mine").text, lab.carol.says("/schedule").text
    assert ("R1" in mine, "R2" in mine, "GPU 5 on olvi-1" in mine) == (True, False, True)
    assert everyone.index("R2 bob") < everyone.index("R1 alice")
    assert "R2" not in lab.carol.says("/schedule olvi2").text


def test_a_reservation_that_passed_during_downtime_is_not_announced_as_starting(lab):
    lab.alice.says("/reserve 1 gpu 1h at 2pm")
    lab.restart(down_for="9h")
    assert lab.status("R1") == "ended"
