"""Space on drives, and the scan of homes."""

import json
import os
import pwd
import shutil
import time
from pathlib import Path

import pytest

from gpudibs_agent.drives import Disk, Drives
from gpudibs_agent.report import MAX_DOUBTS, MAX_HOMES, HomeReport, Report
from tests.support.fake_nvml import ACCOUNTS

ME = pwd.getpwuid(os.getuid()).pw_name
MIB = 2**20
NO_GPUS = Report(problem=None, driver=None, gpus=())


@pytest.fixture
def homes_file(tmp_path):
    return tmp_path / "homes.json"


@pytest.fixture
def homes(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def scan(start_agent, homes_file):
    def run(*folders):
        scanner = start_agent("scan-homes", *folders, "--homes-file", homes_file)
        _, logged = scanner.communicate(timeout=20)
        return scanner.returncode, logged

    return run


@pytest.fixture
def read(homes_file):
    def report_on(*paths, report=NO_GPUS):
        drives = Drives([Disk(path, shared=False) for path in paths], homes_file, patience_s=60)
        drives.wait_for_first_readings(20)
        return drives.added_to(report, time.monotonic())

    return report_on


def fill(file, mib):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(os.urandom(mib * MIB - MIB // 2))  # du rounds up, and counts folders too


def rewrite_totals(homes_file, totals):
    homes_file.write_text(json.dumps(dict.fromkeys(json.loads(homes_file.read_text()), totals)))


def test_drives_are_reported_and_a_missing_one_is_a_doubt(once, tmp_path, homes, homes_file):
    absent = tmp_path / "absent"
    report = once("--disk", tmp_path, "--disk", absent, "--shared-disk", homes, "--homes-file", homes_file)
    own, shared = report["drives"]
    assert [(each["path"], each["shared"]) for each in (own, shared)] == [(str(tmp_path), False), (str(homes), True)]
    usage = shutil.disk_usage(tmp_path)
    assert (own["used_mib"], own["free_mib"]) == pytest.approx((usage.used / MIB, usage.free / MIB), abs=1024)
    assert report["doubts"] == [f"The space on {absent} cannot be read: No such file or directory."]


def test_a_reading_that_hangs_becomes_a_doubt_and_stalls_no_report(bot, start_agent, nvml, pid, tmp_path, homes_file):
    os.mkfifo(homes_file)  # opening it hangs, as a dead mount does
    drives, now = Drives([Disk(tmp_path, shared=True)], homes_file, patience_s=60), time.monotonic()
    assert drives.added_to(NO_GPUS, now) == NO_GPUS
    doubts = {drives.added_to(NO_GPUS, now + later).doubts for later in (60, 9999)}
    assert doubts == {(f"The drive at {tmp_path} does not answer. Check its mount.",)}

    arguments = ["--url", bot.url, "--socket", tmp_path / "sock", "--disk", tmp_path, "--homes-file", homes_file]
    start_agent(*arguments, "--interval", "0.02", GPUDIBS_TOKEN="token")
    assert bot.hears().report["drives"] == []
    nvml.run(pid, [0])
    assert bot.hears().report["gpus"][0]["processes"][0]["pid"] == pid


def test_the_first_report_has_the_drives(bot, start_agent, tmp_path, homes_file):
    arguments = ["--url", bot.url, "--socket", tmp_path / "sock", "--disk", tmp_path, "--homes-file", homes_file]
    start_agent(*arguments, GPUDIBS_TOKEN="token")
    assert [drive["path"] for drive in bot.hears().report["drives"]] == [str(tmp_path)]


def test_doubts_about_gpus_come_first_and_the_bound_holds(read, tmp_path):
    others = tuple(f"doubt {number}" for number in range(MAX_DOUBTS - 1))
    report = read(tmp_path / "a", tmp_path / "b", report=Report(None, None, (), others))
    assert (report.doubts[:-1], f"{tmp_path}/a " in report.doubts[-1]) == (others, True)


def test_a_scan_counts_odd_names_and_follows_no_link(scan, read, tmp_path, homes_file):
    homes = tmp_path / os.fsdecode(b"-odd \n\t\xff homes")
    fill(homes / ME / os.fsdecode(b"--a\n9999\t\xfe $(b)"), 3)
    fill(tmp_path / "elsewhere" / "large", 8)
    (homes / ME / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / ME).symlink_to(tmp_path / "elsewhere")
    fill(homes / "group-project" / "data", 5)
    fill(homes / "a-file", 1)
    assert scan(homes, homes, tmp_path / "links") == (0, "")
    assert read(tmp_path).drives[0].homes == (HomeReport(ME, 3),)
    assert homes_file.stat().st_mode & 0o777 == 0o644


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to give folders away")
def test_a_home_is_named_only_if_its_owner_is_certain(scan, read, homes):
    owners = {"alice": ACCOUNTS["alice"], "bob": ACCOUNTS["bob"], "leaver": ACCOUNTS["carol"], "carol": 0, "x": 54999}
    for mib, (name, uid) in enumerate(owners.items(), start=1):
        fill(homes / name / "data", mib)
        os.chown(homes / name, uid, -1)
    scan(homes)
    assert read(homes).drives[0].homes == (HomeReport("bob", 2), HomeReport("alice", 1))


def test_the_largest_homes_go_to_their_own_drive_for_two_days(scan, read, homes, homes_file):
    fill(homes / ME / "data", 1)
    scan(homes)
    rewrite_totals(homes_file, {f"user{mib}": mib for mib in range(50)})
    theirs, other = read(homes, Path("/proc")).drives
    assert ([home.mib for home in theirs.homes], other.homes) == (list(range(49, 49 - MAX_HOMES, -1)), ())
    for hours, count in [(47, MAX_HOMES), (49, 0)]:
        os.utime(homes_file, (time.time() - hours * 3600,) * 2)
        assert len(read(homes).drives[0].homes) == count


@pytest.mark.parametrize("totals", [[], {"alice": -1}, {"alice": "9"}, {"": 9}])
def test_spoilt_totals_are_a_doubt_and_the_space_is_still_reported(scan, read, homes, homes_file, totals):
    fill(homes / ME / "data", 1)
    scan(homes)
    rewrite_totals(homes_file, totals)
    report = read(homes)
    assert (report.drives[0].homes, "not written by scan-homes" in report.doubts[0]) == ((), True)


def test_a_scan_that_fails_says_why_and_keeps_the_last_totals(scan, homes, homes_file):
    homes_file.write_text("{}")
    status, logged = scan(homes / "absent")
    assert (status, homes_file.read_text()) == (1, "{}")
    assert f"No such file or directory: '{homes}/absent'" in logged
