"""`dibs run` and `dibs env`, as the bot sees them."""

from itertools import count

import pytest

_ids = count(1)


class Job:
    def __init__(self, member, gpus, length="", **fields):
        self.member, self.id = member, f"{next(_ids):032x}"
        self.first = member.dibs("run", length, gpus=gpus, run=self.id, **fields)

    def poll(self):
        return self.member.dibs("poll", run=self.id)

    @property
    def gpus(self):
        return [int(device) for device in self.poll().data.get("devices", ())]

    def waits(self, length):
        for _ in range(length // 4):
            self.member.lab.wait("4m")
            self.poll()

    def finish(self, status):
        return self.member.dibs("finish", run=self.id, status=status)


@pytest.mark.parametrize(("status", "outcome"), [(0, "has finished"), (3, "failed with status 3"), (-9, "SIGKILL")])
def test_a_job_books_runs_releases_and_is_reported_once(lab, status, outcome):
    job = Job(lab.alice, 2, "1h", note="sweep")
    assert (job.first.kind, job.gpus, "sweep" in lab.channel[0].text) == ("ready", [0, 1], True)
    assert lab.alice.dibs("run", "1h", gpus=2, run=job.id).data == job.first.data
    job.waits(20)
    job.finish(status), job.finish(status)
    result = lab.alice.reads("finished").text
    assert (outcome in result, "20m on GPUs 0, 1" in result) == (True, True)
    assert (list(lab.reservations()), lab.slot("R1")) == (["R1"], "olvi-1 mon 09:00 to mon 09:20")


def test_a_large_job_waits_out_its_notice_unless_told_not_to(lab):
    job = Job(lab.alice, 4, "6h")
    assert (job.first.kind, job.first.data["starts_in_s"]) == ("waiting", 3 * 3600)
    assert "dibs move R1 now" in job.first.text
    job.waits(180)
    assert job.gpus == [0, 1, 2, 3]
    assert Job(lab.bob, 3, "6h", at_once=True).gpus == [4, 5, 6]
    assert "short notice" in lab.channel[1].text


def test_jobs_never_get_the_same_gpu_even_before_they_touch_it(lab):
    jobs = [Job(lab.alice, 2, "1h"), Job(lab.bob, 2, "1h"), Job(lab.alice, 1, "1h")]
    lab.restart()
    lab.alice.runs("olvi-1", [7])
    lab.carol.says("/reserve 1 gpu 1h olvi-1")
    assert [job.gpus for job in jobs] == [[0, 1], [2, 3], [4]]
    assert "DEVICES=5\n" in lab.carol.reads("starting").text


def test_a_job_does_not_land_on_its_owners_other_jobs(lab):
    lab.alice.runs("olvi-1", [0, 1])
    assert Job(lab.alice, 2, "1h").gpus == [2, 3]


@pytest.mark.parametrize(("own", "others"), [(range(3), [7]), ([0, 1], range(2, 6))], ids=["the limit", "the spare"])
def test_a_job_is_refused_rather_than_break_a_rule(lab, own, others):
    lab.alice.runs("olvi-1", own), lab.bob.runs("olvi-1", others)
    job = Job(lab.alice, 2, "1h")
    assert (job.first.kind, "your running jobs" in job.first.text, lab.reservations()) == ("refused", True, {})


def test_one_job_can_follow_another_before_its_process_is_seen_to_have_gone(lab):
    first = Job(lab.alice, 4, "1h")
    process = lab.alice.runs("olvi-1", first.gpus)
    first.finish(0)
    second = Job(lab.alice, 4, "1h")
    assert second.first.kind == "waiting"
    lab.stop(process)
    assert len(second.gpus) == 4
    lab.alice.reads("finished")


def test_a_job_queued_behind_one_that_overruns_holds_nothing_idle_and_says_if_it_never_ran(lab):
    first, second = Job(lab.alice, 4, "1h"), Job(lab.alice, 4, "1h")
    lab.alice.runs("olvi-1", first.gpus)
    second.waits(80)
    assert (second.poll().kind, lab.free("olvi-1")) == ("waiting", ([4, 5, 6, 7], 3))
    second.waits(40)
    assert (second.poll().kind, second.finish(None).kind) == ("refused", "finished")
    assert "never started" in lab.alice.reads("finished").text


def test_a_jobs_reservation_covers_that_job_and_not_its_owners_older_ones(lab):
    lab.alice.runs("olvi-1", [0, 1])
    lab.wait("1h")
    lab.bob.runs("olvi-1", [2, 3])
    lab.wait("5m")
    lab.alice.runs("olvi-1", Job(lab.alice, 2, "8h", at_once=True).gpus)
    assert "alice: GPUs 0, 1 for 1h" in lab.carol.says("/free olvi-1").text
    lab.carol.says("/reserve 3 gpus 2h olvi-1 at 3pm")
    assert "GPUs 2, 3" in lab.bob.reads("heads_up").text


def test_a_job_that_is_off_its_gpus_keeps_them_and_is_named_once_it_overruns(lab):
    job = Job(lab.alice, 4, "1h")
    lab.bob.says("/reserve 4 gpus 1h olvi-1 at 10am"), lab.carol.says("/reserve 3 gpus 1h olvi-1 at 10am")
    job.waits(64)
    assert "In the way: alice" in lab.carol.reads("blocked").text
    lab.alice.reads("make_room", at="10:00"), lab.bob.reads("starting")


def test_a_job_that_was_silent_for_a_while_still_has_its_gpus_to_itself(lab):
    first = Job(lab.alice, 2, "3h", at_once=True)
    lab.wait("6m")
    assert (Job(lab.alice, 2, "1h").gpus, first.gpus) == ([2, 3], [0, 1])


def test_a_job_takes_the_reservation_that_has_room(lab):
    lab.alice.says("/reserve 2 gpus 2h olvi-1"), lab.alice.says("/reserve 2 gpus 2h olvi-1")
    assert [Job(lab.alice, 2).gpus for _ in range(2)] == [[0, 1], [2, 3]]
    lab.ignore_unread()


def test_jobs_share_and_queue_on_their_owners_reservation_which_outlives_them(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1 now")
    lab.alice.reads("starting")
    first, second, third = (Job(lab.alice, 2) for _ in range(3))
    assert (first.gpus, second.gpus, third.poll().kind) == ([0, 1], [2, 3], "waiting")
    first.finish(0)
    assert "Still yours" in lab.alice.reads("finished").text
    assert (third.gpus, list(lab.reservations()), lab.status("R1")) == ([0, 1], ["R1"], "active")


def test_the_next_job_uses_the_reservation_before_the_last_is_seen_to_have_gone(lab):
    lab.alice.says("/reserve 2 gpus 2h olvi-1")
    first = Job(lab.alice, 2, "1h")
    process = lab.alice.runs("olvi-1", first.gpus)
    first.finish(0)
    second = Job(lab.alice, 2, "1h")
    assert second.first.kind == "waiting"
    lab.stop(process)
    assert (second.gpus, list(lab.reservations())) == ([0, 1], ["R1"])
    lab.ignore_unread()


@pytest.mark.parametrize(("start", "used"), [("11am", "R1"), ("fri 9am", "R2")])
def test_a_coming_reservation_is_used_unless_a_new_one_would_start_sooner(lab, start, used):
    lab.alice.says(f"/reserve 4 gpus 6h olvi-1 {start}")
    assert Job(lab.alice, 4, "6h").first.data["reservation"] == used


@pytest.mark.parametrize(("length", "used"), [("", "R1"), ("1h", "R1"), ("2h", "R2")])
def test_a_reservation_with_far_too_little_time_left_is_not_used(lab, length, used):
    lab.alice.says("/reserve 2 gpus 45m olvi-1")
    lab.alice.reads("starting")
    assert Job(lab.alice, 2, length).first.data["reservation"] == used


def test_what_cannot_run_books_nothing(lab):
    lab.bob.runs("olvi-1", range(4))
    for job, cause in [
        (Job(lab.alice, 2), "--for 6h"),
        (Job(lab.alice, 2, "tomorrow"), "--for takes a length"),
        (Job(lab.alice, 4, "6h", at_once=True), "No room"),
    ]:
        assert (job.first.kind, cause in job.first.text) == ("refused", True)
    assert lab.reservations() == {}


def test_a_job_past_the_limit_waits_for_an_admin(lab):
    job = Job(lab.alice, 6, "1h", at_once=True)
    assert (job.first.data["starts_in_s"], "approval" in job.first.text) == (None, True)
    lab.admin.presses(lab.admin.reads("approval_request"), "Approve")
    assert len(job.gpus) == 6
    lab.alice.reads("decided")


@pytest.mark.parametrize(
    ("change", "left"), [("/cancel", "cancelled"), ("/move olvi-2", "scheduled"), ("/resize 1", "scheduled")]
)
def test_a_waiting_job_gives_up_if_its_reservation_is_changed_and_leaves_it_be(lab, change, left):
    job = Job(lab.alice, 4, "6h")
    lab.alice.says(change)
    assert job.poll().kind == "refused"
    job.finish(None)
    assert ("never started" in lab.alice.reads("finished").text, lab.status("R1")) == (True, left)


@pytest.mark.parametrize("how", ["given up", "killed"])
def test_a_job_that_never_began_leaves_no_reservation(lab, how):
    job = Job(lab.alice, 4, "6h")
    job.finish(None) if how == "given up" else lab.wait("5m")
    assert lab.status("R1") == "cancelled"


def test_an_outage_of_the_bot_or_the_agent_costs_a_job_nothing(lab):
    job = Job(lab.alice, 4, "6h")
    lab.restart(down_for="1h")
    lab.reporting("olvi-1", False)
    lab.wait("1h")
    lab.reporting("olvi-1", True)
    assert job.poll().kind == "waiting"
    lab.ignore_unread()


def test_a_running_job_that_falls_silent_keeps_its_reservation_and_can_still_finish(lab):
    job = Job(lab.alice, 1, "3h")
    lab.alice.runs("olvi-1", job.gpus)
    lab.wait("2h")
    assert lab.status("R1") == "active"
    job.finish(0)
    assert "Released" in lab.alice.reads("finished").text


def test_a_job_is_only_its_owners_on_its_node(lab):
    job = Job(lab.alice, 1, "1h")
    assert lab.bob.dibs("finish", run=job.id, status=0).kind == "refused"
    assert lab.bob.dibs("run", "1h", run=job.id).kind == "refused"
    assert lab.alice.dibs("finish", node="olvi-2", run=job.id, status=0).kind == "refused"


def test_a_shell_gets_reserved_gpus_or_else_available_ones(lab):
    Job(lab.bob, 2, "1h")
    assert lab.alice.dibs("env").data == {"devices": ["2"]}
    lab.alice.says("/reserve 3 gpus 1h olvi-1")
    lab.alice.reads("starting")
    Job(lab.alice, 1)
    assert lab.alice.dibs("env").data == {"devices": ["3", "4"]}
    assert lab.carol.dibs("env", gpus=2).data == {"devices": ["5", "6"]}
    assert lab.carol.dibs("env", gpus=3).kind == lab.dave.dibs("env", node="olvi-2", gpus=5).kind == "refused"
