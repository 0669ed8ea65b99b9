"""What people are told of Slurm's nodes."""

import pytest

from bot.cli.settings import BadSettings
from bot.engine.nodes import BadNodeName
from tests.support.clusters import Login, PretendSlurm, like_the_real_one


@pytest.fixture
def login(make_lab):
    return Login(make_lab(hardware={}, slurm={"login1": {}}), like_the_real_one())


@pytest.fixture
def both(make_lab):
    return Login(make_lab(slurm={"login1": {}}), like_the_real_one())


def available(lab, words=""):
    return {name: node["available"] for name, node in lab.erin.says(f"/free {words}").data["nodes"].items()}


def test_only_what_slurm_would_give_is_free(login):
    lab, slurm = login.lab, login.slurm
    slurm.start("bob", gpu01=3)
    slurm.queue("carol", 4, "gpu")
    slurm.queue("carol", 4, "gpu", reason="JobHeldUser")
    slurm.change("gpu02", state="draining", reason="new fans")
    login.report()
    assert available(lab) == {"gpu01": 1, "gpu02": 0, "mix01": 4}
    assert available(lab, "v100") == {"mix01": 2}
    free = lab.alice.says("/free").text
    assert "1 job is already queued there, for 4 GPUs." in free
    assert "1 node draining" in free
    assert not any(word in free for word in ("CUDA_VISIBLE", "spare", "login1"))
    assert "bob: 3 GPUs · job 101" in lab.alice.says("/free GPU-01").text
    assert "draining: new fans" in lab.alice.says("/free gpu02").text
    for hindrance in {"cpus_left": 0}, {"cpus_left": 1, "mib_left": 0}, {"mib_left": 1, "planned": True}:
        slurm.change("mix01", **hindrance)
        login.report()
        assert available(lab, "mix01") == {"mix01": 0}


def test_nodes_come_and_go_with_the_report(login):
    login.slurm.add(["GPU03"], {None: 2}, "gpu")
    del login.slurm.nodes["gpu01"]
    login.report()
    assert available(login.lab) == {"GPU03": 2, "gpu02": 4, "mix01": 4}
    assert "--nodelist=GPU03" in login.lab.alice.says("/reserve 1h gpu03").data["sbatch"]
    assert "no node called" in login.lab.alice.says("/free gpu01").text


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("2 gpus 6h", "--partition=gpu --gres=gpu:2 --time=06:00:00"),
        ("2 v100 90 min", "--partition=gpu --gres=gpu:v100:2 --time=01:30:00"),
        ("1 gpu 1h a100", "--partition=gpu --gres=gpu:a100:1 --time=01:00:00"),
        ("1 gpu 1h 80gb", "--partition=gpu --constraint=80gb --gres=gpu:1 --time=01:00:00"),
        ("1 gpu 1h mix01 volta", "--partition=gpu --nodelist=mix01 --gres=gpu:v100:1 --time=01:00:00"),
        ("2 nodes 4 gpus 1h", "--partition=gpu --nodes=2 --gres=gpu:4 --time=01:00:00"),
        ("1h, Two Nodes with 4 GPUs each.", "--partition=gpu --nodes=2 --gres=gpu:4 --time=01:00:00"),
        ("4 gpus across 2 nodes 1h", "--partition=gpu --nodes=2 --gres=gpu:2 --time=01:00:00"),
        ("8 gpus 1h", "--partition=gpu --nodes=2 --gres=gpu:4 --time=01:00:00"),
        ("1 gpu 5d preemptible", "--partition=scavenge --gres=gpu:1 --time=5-00:00:00"),
        ('1h for "2 nodes; rm -rf $HOME"', "--partition=gpu --gres=gpu:1 --time=01:00:00"),
        (
            "1h after 6pm by tomorrow 9am",
            "--partition=gpu --begin=2027-01-11T18:00 --deadline=2027-01-12T09:00 --gres=gpu:1 --time=01:00:00",
        ),
    ],
)
def test_reserve_books_nothing_and_gives_the_line(login, words, options):
    assert login.lab.alice.says(f"/reserve {words}").data["sbatch"] == f"sbatch {options} job.sh"
    assert (login.lab.reservations(), login.lab.channel) == ({}, [])


@pytest.mark.parametrize(
    ("words", "cause", "first_offer"),
    [
        ("1 gpu 3d", "allows 2d at most", "/reserve 1 gpu 2d"),
        ("7 gpus 1h", "same number on each", "/reserve 2 nodes 4 gpus 1h"),
        ("2 nodes 8 gpus 1h", "largest such node has 4 GPUs", "/reserve 2 nodes 4 gpus 1h"),
        ("40 gpus 1h", "can't give 40 GPUs", "/reserve 3 nodes 4 gpus 1h"),
        ("8 gpus 1h gpu01", "can't give 8 GPUs on gpu01", "/reserve 4 gpus gpu01 1h"),
        ("4 gpus on 2 nodes 1h", "on each node, or in all?", "/reserve 4 gpus on each of 2 nodes 1h"),
        ("1h v100 preemptible", "no preemptible partition", "/reserve 1 gpu v100 1h"),
        ("2 nodes 4 gpus", "For how long?", "/reserve 2 nodes 4 gpus for 1h"),
        ("6h by 10am", "can't end before", "/reserve 1 gpu 6h"),
        ("1h h100", "known to match: H100", "/free"),
    ],
)
def test_every_no_comes_with_a_yes(login, words, cause, first_offer):
    refusal = login.lab.alice.says(f"/reserve {words}")
    assert (refusal.kind, cause in refusal.text, refusal.commands[0]) == ("refused", True, first_offer), refusal.text
    assert login.lab.alice.says(first_offer).kind != "refused"


def test_a_group_that_no_feature_picks_is_picked_by_leaving_out_the_rest(make_lab):
    rules = {"login1": {"timezone": "UTC", "groups": {"old": {"account": "Legacy"}}}}
    lab = make_lab(hardware={}, slurm=rules, groups={"old": {"nodes": ["gpu01"]}})
    Login(lab, like_the_real_one())
    line = lab.alice.says("/reserve 1h old at 6pm").data["sbatch"]
    assert "--account=Legacy --exclude=gpu02,mix01 --begin=2027-01-12T00:00 " in line


def test_a_name_that_a_shell_would_act_on_never_reaches_a_line(login):
    login.slurm.change("mix01", features=("$(reboot)",))
    login.slurm.add(["odd01"], {"h100;id": 1}, "gpu")
    login.report()
    refusal = login.lab.alice.says("/reserve 1h h100")
    assert (refusal.kind, "gpu_type is not in a form" in refusal.text) == ("refused", True)


def test_a_watcher_hears_once_even_after_a_restart(login):
    lab, slurm = login.lab, login.slurm
    job = slurm.start("bob", gpu01=1, gpu02=1)
    login.report()
    assert "Watching for 4 GPUs on each of 2 nodes" in lab.alice.says("/watch 2 nodes 4 gpus").text
    lab.carol.says("/watch 4 a100")
    lab.dave.says("/watch 4 a100")
    assert "Watching" in lab.dave.says("/mine").text
    assert lab.dave.says("/unwatch").kind == "noted"
    lab.restart(down_for="2d")
    login.report()
    assert lab.unread() == []
    slurm.end(job)
    login.report()
    login.report()
    assert "--nodes=2 --gres=gpu:4" in lab.alice.presses(lab.alice.reads("available"), "Get", "1h").data["sbatch"]
    lab.carol.reads("available")


def test_mine_lists_running_and_queued_jobs(login):
    login.slurm.start("alice", gpu01=2, gpu02=2)
    login.slurm.start("bob", gpu01=1)
    login.slurm.queue("alice", 8, "gpu", "Resources", starts_in_s=3600)
    login.report(age_s=60)
    assert login.lab.alice.says("/mine").text.splitlines()[:3] == [
        "Your jobs",
        "Job 101: 4 GPUs on gpu[01-02] · running for 11m · until Mon 10:59 CST at most",
        "Job 103: 8 GPUs · queued: next in line · expected Mon 09:59 CST",
    ]


@pytest.mark.parametrize("failure", [None, {"problem": "squeue timed out"}, {"age_s": 500}])
def test_an_unread_cluster_is_unknown_and_admins_hear_once(login, failure):
    lab = login.lab
    for _ in range(12):
        lab.wait("1m")
        if failure:
            login.report(**failure)
    assert set(available(lab).values()) == {None}
    assert "can't see your jobs" in lab.alice.says("/mine").text
    assert "Room now: unknown since" in lab.alice.says("/reserve 1h").text
    assert "The Slurm cluster at login1" in lab.admin.reads("node_down").text
    login.report()
    lab.admin.reads("node_up")
    assert available(lab, "gpu01") == {"gpu01": 4}


def test_nothing_is_booked_or_scheduled_there(login):
    for text in "/schedule", "/schedule gpu01", "/maintenance gpu01 2h":
        assert "Slurm schedules" in login.lab.admin.says(text).text
    assert "Spare" not in login.lab.alice.says("/rules").text


def test_dibs_works_on_the_login_node(login):
    alice = login.lab.alice
    login.slurm.start("alice", gpu01=1)
    login.report()
    assert alice.dibs("motd", node="login1").text.startswith("Slurm: 11 GPUs available\nYou have 1 GPU job running")
    assert "Run this here" in alice.dibs("say", "reserve 1h", node="login1").text
    assert alice.dibs("say", "mine", node="login1").data["jobs"][0]["nodes"] == {"gpu01": 1}
    for action in "env", "run", "poll":
        assert "sbatch or srun" in alice.dibs(action, node="login1", run="a" * 32).text


def test_with_both_kinds_the_labs_own_come_first(both):
    lab = both.lab
    assert set(available(lab)) == {"olvi-1", "olvi-2", "gpu01", "gpu02", "mix01"}
    assert "Slurm" not in lab.alice.says("/reserve 1 gpu 1h").text
    lab.alice.reads("starting")
    assert "Use Slurm" in lab.bob.says("/reserve 4 gpus 6h").text
    for words in "12 gpus 1h", "1h v100", "1h gpu01", "1h on slurm":
        assert lab.carol.says(f"/reserve {words}").kind == "sbatch"
    refusal = lab.bob.says("/reserve 2 gpus 6h now")
    assert (refusal.kind, lab.bob.presses(refusal, "Use Slurm").kind) == ("refused", "sbatch")
    assert "gpu01" not in lab.carol.says("/schedule").text
    assert "no say" in lab.carol.says("/reserve 1h olvi-1 preemptible").text


def test_a_report_takes_over_none_of_the_labs_own_nodes(both):
    both.slurm.add(["olvi-1"], {"a100": 8}, "gpu")
    both.slurm.start("bob", **{"olvi-1": 8})
    both.report()
    assert both.lab.free("olvi-1") == (list(range(8)), 7)
    with pytest.raises(BadNodeName, match="Slurm schedules gpu01"):
        both.lab.do(both.lab.engine.add_node("gpu01"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [({"qos": "a b"}, "slurm.login1: qos is not a name"), ({"tiers": {"x": {}}}, r"no table \[tiers.x\]")],
)
def test_faulty_settings_are_named(make_lab, table, cause):
    with pytest.raises(BadSettings, match=cause):
        make_lab(slurm={"login1": table})


def cluster_of(make_lab, **nodes):
    slurm = PretendSlurm()
    slurm.partition("gpu", 48, default=True)
    for name, (gpus, features) in nodes.items():
        slurm.add([name], gpus, "gpu", features)
    return Login(make_lab(hardware={}, slurm={"login1": {}}), slurm)


@pytest.mark.parametrize(
    ("kind", "features", "label"),
    [
        ("pascal", "skylake 192gb", "Pascal"),
        ("pascal", "192gb 16gb", "Pascal 16 GB"),
        (None, "intel 128G", "GPU"),
        (None, "32gb", "GPU"),
        (None, "128G gmem48", "GPU 48 GB"),
        ("v100", "192gb 32gb", "V100 32 GB"),
        ("a100", "64gb", "A100"),
        ("a100_80gb", "40gb", "A100 80 GB"),
        ("titanx", "maxwell", "GTX Titan X 12 GB"),
    ],
)
def test_the_hosts_memory_is_not_the_gpus(make_lab, kind, features, label):
    alice = cluster_of(make_lab, c1=({kind: 4}, features)).lab.alice
    assert f"Has: 4 × {label}\n" in alice.says("/free c1").text
    assert alice.says("/reserve 1 gpu 4h 96gb").kind == "refused"


def test_a_mig_slice_is_given_only_to_those_who_ask_for_one(make_lab):
    alice = cluster_of(make_lab, n1=({"a100": 4}, ""), n2=({"a100_1g.10gb": 7}, "")).lab.alice
    for words in "1 a100", "1 gpu", "2 gpus 10gb":
        assert "--gres=gpu:a100:" in alice.says(f"/reserve {words} 4h").data["sbatch"]
    assert "--gres=gpu:1 " in alice.says("/reserve 1 gpu 10gb 4h").data["sbatch"]
    assert "--nodelist=n2" in alice.says("/reserve 1 gpu n2 4h").data["sbatch"]
    assert alice.says("/reserve 6 a100 4h").kind == "refused"
    assert list(alice.says("/free a100").data["nodes"]) == ["n1"]
    assert "A100 10 GB MIG slice: 7 of 7" in alice.says("/free").text


def test_a_busy_partition_comes_before_a_dead_one(make_lab):
    login = cluster_of(make_lab, n1=({"v100": 4}, ""))
    login.slurm.partition("new", 48)
    login.slurm.add(["n2"], {"a100": 4}, "new")
    login.slurm.change("n1", state="down")
    login.slurm.start("bob", n2=4)
    login.report()
    assert "--partition=new " in login.lab.alice.says("/reserve 4 gpus 4h").data["sbatch"]
    assert "out of service" in login.lab.alice.says("/reserve 4 v100 4h").text


def test_nodes_are_counted_across_a_filter_and_buttons_keep_it(make_lab):
    lab = make_lab(hardware={}, slurm={"login1": {}}, groups={"puma": {"nodes": ["gpu*"]}})
    login = Login(lab, like_the_real_one())
    login.slurm.start("bob", gpu01=4, gpu02=4)
    login.report()
    for words in "2 puma nodes", "2 a100 80gb nodes", "two puma nodes with 1 gpu each":
        assert "--constraint=80gb --nodes=2 --gres=gpu:1 " in lab.alice.says(f"/reserve {words} 4h").data["sbatch"]
    assert "--nodes" not in lab.alice.says("/reserve 4h cuda 12 nodes").data["sbatch"]
    assert lab.alice.says("/reserve 4h not preemptible").commands == ["/free"]
    line, free = lab.alice.says("/reserve 2 puma nodes 4h"), lab.alice.says("/free puma")
    assert "1 GPU on each of 2 nodes (in puma)" in lab.alice.presses(line, "Tell me when").text
    assert "Watching for 2 GPUs (in puma)" in lab.alice.presses(free, "Tell me when", "2 gpus").text
    assert "2 GPUs (in puma)" in lab.alice.presses(free, "Get an sbatch", "2 gpus 1h").text


def test_after_a_restart_slurm_has_not_reported_yet(both):
    lab = both.lab
    lab.restart()
    commands = "/reserve 2 v100 1h", "/watch 2 v100", "/free v100", "/reserve 12 gpus 1h"
    for text in *commands, "/free gpu01", "/reserve 1h gpu01", "/watch gpu01", "/schedule gpu01":
        assert "has not reported yet" in lab.alice.says(text).text, text
    assert "Is it “tomorrow”?" in lab.alice.says("/reserve 1h tomorow 9am").text
    assert lab.alice.says("/reserve 1 a100 1h tomorrow 9am").kind == "booked"


def test_a_node_in_a_note_is_not_the_one_meant(both):
    for note in '"moving disks to gpu01 today"', "moving disks to gpu01":
        assert "Slurm" not in both.lab.admin.says(f"/maintenance olvi-1 tomorrow 9am 2h {note}").text
    assert both.lab.admin.says('/maintenance olvi-1 tomorrow 9am 2h for "disks to gpu01"').kind == "maintenance"
    assert "Slurm schedules gpu01" in both.lab.admin.says("/maintenance for 2h gpu01, now").text


def test_slurms_accounts_can_be_assigned(login):
    login.slurm.start("visitor", gpu02=1)
    login.report()
    login.lab.admin.says("/assign")
    assert "visitor: on gpu02 now" in login.lab.admin.reads("accounts").text
