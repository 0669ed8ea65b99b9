"""Where and when /reserve puts a request."""

import pytest

from bot.cli.simulation import Hardware


@pytest.mark.parametrize(
    ("now", "request_", "slot"),
    [
        ("10:00", "3 gpus 5h", "mon 13:00 to mon 18:00"),
        ("10:01", "3 gpus 5h", "mon 13:05 to mon 18:05"),
        ("20:30", "3 gpus 5h", "tue 09:30 to tue 14:30"),
        ("10:00", "3 gpus 5h after 6pm", "mon 18:00 to mon 23:00"),
        ("10:00", "3 gpus 5h after 11am", "mon 13:00 to mon 18:00"),
        ("10:00", "2 gpus 121m", "mon 13:00 to mon 15:01"),
    ],
)
def test_a_large_request_waits_for_the_notice(make_lab, now, request_, slot):
    lab = make_lab(now)
    lab.alice.says(f"/reserve {request_}")
    assert lab.slot("R1") == f"olvi-1 {slot}"
    assert "short notice" not in lab.channel[0].text


def test_a_small_request_starts_now_and_its_owner_hears_which_gpus(lab):
    lab.bob.runs("olvi-1", [0, 1])
    lab.alice.says("/reserve 2 gpus 2h olvi-1")
    assert lab.slot("R1") == "olvi-1 mon 09:00 to mon 11:00"
    assert "CUDA_VISIBLE_DEVICES=2,3" in lab.alice.reads("starting").text


def test_the_next_person_can_book_from_the_minute_shown(make_lab):
    lab = make_lab("09:00:40")
    lab.alice.says("/reserve 4 gpus 1h olvi-1")
    lab.alice.reads("starting")
    assert lab.bob.says("/reserve 4 gpus 1h olvi-1 at 10am").kind == "booked"


def test_start_now_is_offered_when_it_fits_and_is_labelled(lab):
    lab.alice.says("/reserve 4 gpus 6h")
    lab.alice.presses(lab.channel[0], "Start now")
    lab.alice.reads("starting")
    assert lab.slot("R1") == "olvi-1 mon 09:00 to mon 15:00"
    assert [card.kind for card in lab.channel] == ["announced"]
    assert "Active · short notice" in lab.channel[0].text


def test_start_now_is_not_offered_over_running_jobs(lab):
    lab.bob.runs("olvi-1", range(4))
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    assert lab.channel[0].commands == ["/cancel R1", "/object R1"]
    lab.bob.reads("heads_up")
    assert "Depends on running jobs" in lab.channel[0].text


def test_long_reservations_leave_the_spare_and_short_ones_may_take_it(lab):
    lab.alice.says("/reserve 4 gpus 2h olvi-1 at 2pm")
    lab.bob.says("/reserve 3 gpus 2h olvi-1 at 2pm")
    assert lab.carol.says("/reserve 1 gpu 11m olvi-1 at 2pm").kind == "refused"
    assert lab.carol.says("/reserve 1 gpu 10m olvi-1 at 2pm").kind == "booked"
    assert lab.dave.says("/reserve 1 gpu 10m olvi-1 at 2:05pm").kind == "refused"


def test_a_short_reservation_never_counts_against_the_spare(lab):
    lab.carol.says("/reserve 1 gpu 10m olvi-1 at 2pm")
    lab.alice.says("/reserve 4 gpus 2h olvi-1 at 2pm")
    assert lab.bob.says("/reserve 3 gpus 2h olvi-1 at 2pm").kind == "booked"


def test_a_request_takes_the_first_gap_that_is_long_enough(lab):
    lab.alice.says("/reserve 4 gpus olvi-1 12pm-2pm")
    lab.bob.says("/reserve 4 gpus olvi-1 3pm-4pm")
    lab.carol.says("/reserve 4 gpus olvi-1 6pm-8pm")
    lab.dave.says("/reserve 4 gpus 2h olvi-1")
    assert lab.slot("R4") == "olvi-1 mon 16:00 to mon 18:00"


def test_unreserved_use_is_load_only_until_the_notice_ends(lab):
    lab.bob.runs("olvi-1", range(4))
    lab.run(None, "olvi-1", [4, 5])
    lab.alice.says("/reserve 2 gpus 1h olvi-1")
    assert lab.slot("R1") == "olvi-1 mon 12:00 to mon 13:00"


def test_a_job_that_a_coming_reservation_adopts_is_not_counted_twice(lab):
    lab.bob.runs("olvi-1", range(4))
    lab.bob.says("/reserve 4 gpus 2h olvi-1 at 10am")
    assert lab.alice.says("/reserve 3 gpus 1h olvi-1 at 10am").kind == "booked"


def test_a_shared_gpu_is_one_gpu_of_load(lab):
    lab.bob.runs("olvi-1", range(3))
    lab.carol.runs("olvi-1", range(3))
    assert lab.alice.says("/reserve 4 gpus 1h olvi-1 at 10am").kind == "booked"


def test_ties_go_to_the_node_where_the_data_is(lab):
    lab.stop(lab.alice.runs("olvi-2", [0]))
    lab.bob.says("/reserve 2 gpus 6h olvi-2")
    lab.restart()
    lab.alice.says("/reserve 4 gpus 6h")
    assert lab.slot("R2").startswith("olvi-2")


def test_room_despite_running_jobs_outranks_the_last_node(lab):
    lab.stop(lab.alice.runs("olvi-1", [0]))
    lab.bob.runs("olvi-1", range(4))
    lab.alice.says("/reserve 4 gpus 6h")
    assert lab.slot("R1").startswith("olvi-2")


def test_then_ties_go_to_the_least_booked_node(lab):
    lab.bob.says("/reserve 1 gpu 6h olvi-1")
    lab.alice.says("/reserve 4 gpus 6h")
    assert lab.slot("R2").startswith("olvi-2")


@pytest.mark.parametrize(("scope", "start"), [("cluster", "mon 18:00"), ("node", "mon 12:00")])
def test_the_limit_can_be_read_per_node(make_lab, scope, start):
    lab = make_lab(limit_per=scope)
    lab.alice.says("/reserve 3 gpus 6h olvi-1")
    lab.alice.says("/reserve 3 gpus 6h olvi-2")
    assert lab.slot("R2").startswith(f"olvi-2 {start}")


def test_small_nodes_keep_no_spare_and_a_node_can_override_it(make_lab):
    hardware = {"pair": Hardware(gpus=2), "quad": Hardware(gpus=4), "open": Hardware(gpus=4)}
    lab = make_lab(hardware=hardware, nodes={"open": {"spare_gpus": 0}})
    assert [lab.free(node)[1] for node in hardware] == [2, 3, 4]
    assert lab.alice.says("/reserve 4 gpus 6h quad").kind == "refused"
    assert lab.alice.says("/reserve 4 gpus 6h open").kind == "booked"


def test_a_silent_node_is_booked_only_by_name_with_notice_and_a_warning(lab):
    lab.reporting("olvi-1", False)
    lab.wait("1m")
    assert "Not reporting" in lab.alice.says("/reserve 1 gpu 1h olvi-1 now").text
    lab.alice.says("/reserve 1 gpu 1h olvi-1")
    lab.bob.says("/reserve 1 gpu 1h tomorrow 9am")
    assert lab.slot("R1") == "olvi-1 mon 12:01 to mon 13:01"
    assert "olvi-1 is not reporting" in lab.channel[0].text
    assert lab.slot("R2").startswith("olvi-2")


@pytest.mark.parametrize(
    ("offer", "slot", "gpus"),
    [
        (0, "olvi-1 mon 19:00 to mon 21:00", 4),
        (1, "olvi-2 mon 15:00 to mon 17:00", 4),
        (2, "olvi-1 mon 15:00 to mon 17:00", 3),
    ],
)
def test_a_start_that_does_not_fit_comes_with_offers_that_do(lab, offer, slot, gpus):
    lab.alice.says("/reserve 4 gpus olvi-1 1pm-7pm")
    no = lab.bob.says('/reserve 4 gpus 2h olvi-1 at 3pm for "the 6h run"')
    assert no.kind == "refused"
    assert "alice: R1" in no.text
    assert list(lab.reservations()) == ["R1"]
    lab.bob.says(no.commands[offer], zone="Asia/Kolkata")
    booked = lab.reservations()["R2"]
    assert (lab.slot("R2"), booked.gpus, booked.request.note) == (slot, gpus, "the 6h run")


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("1 gpu 8d", "may last 7d at most"),
        ("9 gpus 1h", "has 8 GPUs"),
        ("1 gpu 1h 2027-03-01 09:00", "at most 30d ahead"),
        ("6 gpus 1h 2027-03-01 09:00", "at most 30d ahead"),
    ],
)
def test_each_limit_is_named_with_the_nearest_yes(lab, request_, cause):
    no = lab.alice.says(f"/reserve {request_}")
    assert (no.kind, cause in no.text) == ("refused", True)
    assert lab.alice.says(no.commands[0]).kind == "booked"
    assert list(lab.reservations()) == ["R1"]
    lab.ignore_unread()


def test_an_offer_behind_running_jobs_still_works_a_little_later(lab):
    lab.bob.runs("olvi-1", range(4))
    lab.carol.runs("olvi-1", [4, 5, 6])
    no = lab.alice.says("/reserve 2 gpus 2h olvi-1 now")
    lab.wait("15m")
    assert lab.alice.says(no.commands[0]).kind == "booked"
    lab.carol.reads("heads_up")


def test_with_no_notice_a_large_request_starts_at_once_even_at_night(make_lab):
    lab = make_lab("23:00", notice="0m")
    lab.alice.says("/reserve 4 gpus 6h")
    lab.alice.reads("starting", at="23:00")
