"""The admin's mapping from rootful containers to accounts."""

import os

import pytest

from gpudibs_agent import doubts
from gpudibs_agent.report import MAX_TEXT
from tests.agent.written_node import ALICE, ALICES, ID, PID

DOCKER = f"0::/system.slice/docker-{ID}.scope"
OTHER = "0123456789ab"
BOBS = ("bob@lab", "mapping")


@pytest.mark.parametrize(
    ("line", "cgroup"),
    [
        (f"{ID} bob@lab", DOCKER),
        (f"\ufeff# comment\r\n\r\n  {ID[:12]}\tbob@lab  # training\r\n{ID} bob@lab\n", DOCKER),
        (f"{ID} bob@lab", f"9:memory:/docker/{ID}\n0::/system.slice/containerd.service"),
        (f"{ID} bob@lab", f"0::/kubepods.slice/pod1.slice/cri-containerd-{ID}.scope"),
        ("lxc.payload.box bob@lab", "0::/lxc.payload.box/system.slice/a.service"),
        ("machine-box.scope bob@lab", "0::/machine.slice/machine-box.scope/payload"),
        (f"{ID} bob@lab\n{OTHER} alice", f"{DOCKER}/docker/{OTHER:0<64}"),
    ],
)
def test_a_mapped_container_is_named_whatever_its_uid(node, line, cgroup):
    node.mapping.write_text(line)
    node.spawn(ALICE, cgroup, nested=True)
    assert (node.owner(), node.observe(0).doubts) == (BOBS, ())


def test_a_change_to_the_file_shows_in_the_next_sample(node):
    node.spawn(0, DOCKER)
    assert (node.owner(0), node.observe(0).doubts) == (None, (doubts.UNMAPPED_CONTAINER,))
    node.mapping.write_text(f"{ID} bob@lab\n")
    assert node.owner(1) == BOBS
    node.mapping.write_text("")
    assert node.owner(2) is None


def test_a_dead_pid_keeps_its_owner_after_its_line_is_removed(node):
    node.mapping.write_text(f"{ID} bob@lab\n")
    node.spawn(0, DOCKER)
    node.observe(0)
    node.reap()
    node.mapping.write_text("")
    assert (node.owner(1), node.process(1).dead) == (BOBS, True)


def test_nobody_can_pass_for_a_mapped_container_by_naming_a_unit_after_it(node):
    node.mapping.write_text(f"{ID} bob@lab\n")
    node.spawn(ALICE, f"0::{ALICES}/user@1000.service/docker-{ID}.scope")
    assert node.owner() == ("alice", "uid")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (ID, "is not a container's id"),
        (f"{ID} bob@lab alice", "is not a container's id"),
        (f"{ID} bob@lab\n{ID} alice extra", "is not a container's id"),
        (f"{ID[:11]} bob@lab", "is not a container's id"),
        ("jupyter-bob bob@lab", '"jupyter-bob bob@lab" is not a container\'s id'),
        ("\x1b\x00" * 500, "is not a container's id"),
        (f"{ID} bob@lab\n{ID[:12]} alice", "is given to two accounts"),
        (f"{ID} bbo", '"bbo" is not a person'),
        (f"{ID} root", '"root" is not a person'),
    ],
)
def test_a_faulty_line_names_nobody_and_spares_the_others(node, lines, cause):
    node.mapping.write_text(f"{lines}\n{OTHER} alice\n")
    node.spawn(ALICE, DOCKER)
    node.spawn(0, f"0::/docker/{OTHER:0<64}", pid=PID - 1)
    report = node.observe(0)
    assert [process.user for process in report.gpus[0].processes] == ["alice", None]
    (doubt,) = set(report.doubts) - {doubts.UNMAPPED_CONTAINER}
    assert (cause in doubt, doubt.isprintable(), doubt.endswith("remove it.")) == (True, True, True)
    node.mapping.write_text(f"# moved down\n{node.mapping.read_text()}")
    assert node.observe(1).doubts == report.doubts


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "Not a regular file"),
        (lambda path: path.chmod(0o666), "can be written by anyone"),
    ],
)
def test_a_file_that_cannot_be_used_names_nobody(node, spoil, cause):
    node.mapping.write_text(f"{ID} bob@lab\n")
    node.spawn(0, DOCKER)
    assert node.owner(0) == BOBS
    node.mapping.write_text(f"{ID} bob@lab\n\n")  # timestamps may be too coarse to show the next step alone
    spoil(node.mapping)
    assert node.owner(1) is None
    assert any(cause in doubt for doubt in node.observe(1).doubts)


def test_the_option_reaches_the_observer(once, tmp_path):
    (doubt,) = once("--containers", str(tmp_path / "absent"))["doubts"]
    assert "--containers file cannot be read" in doubt


def test_no_doubt_is_too_long_to_be_sent_whole():
    fixed = [text for name, text in vars(doubts).items() if name.isupper() and isinstance(text, str)]
    longest_failure = Exception("the driver gives impossible memory figures")
    assert max(map(len, [*fixed, doubts.cannot_read("the processes on some GPUs", longest_failure)])) <= MAX_TEXT
