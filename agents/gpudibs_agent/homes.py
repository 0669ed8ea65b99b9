"""`gpudibs-agent scan-homes`, and the file through which it gives the agent each home's total."""

from __future__ import annotations

import json
import logging
import os
import pwd
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from gpudibs_agent.report import MAX_HOMES, MAX_TEXT, HomeReport

DEFAULT_HOMES_FILE = Path("/var/lib/gpudibs-homes/homes.json")
_FRESH_SECONDS = 2 * 24 * 3600

log = logging.getLogger(__name__)


def scan(folders: Iterable[Path], file: Path) -> None:
    """Writes {mount point: {account: MiB}}. Device numbers would not do, as they change when a drive is remounted."""
    homes = sorted({entry for folder in folders for entry in folder.resolve().iterdir()})
    draft = file.with_name(f"{file.name}.new")
    with draft.open("w") as stream:  # first, so that a wrong path does not cost a whole scan
        totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for home in homes:
            if owner := _certain_owner(home):
                totals[_mount_point(home)][owner] += _size_mib(home)
        json.dump(totals, stream)
    draft.chmod(0o644)
    draft.replace(file)


def largest_homes(file: Path, drive: Path) -> tuple[HomeReport, ...]:
    """Raises OSError or ValueError if the file is there but of no use."""
    try:
        if abs(time.time() - file.stat().st_mtime) >= _FRESH_SECONDS:
            return ()
    except FileNotFoundError:
        return ()
    drives = json.loads(file.read_bytes())
    totals = drives.get(_mount_point(drive), {}) if isinstance(drives, dict) else None
    # One bad total would make the bot refuse every report.
    if not isinstance(totals, dict) or not all(_is_reportable(*home) for home in totals.items()):
        raise ValueError("not the totals of a scan")
    return tuple(HomeReport(*home) for home in Counter(totals).most_common(MAX_HOMES))


def _is_reportable(user: str, mib: object) -> bool:
    return 0 < len(user) <= MAX_TEXT and user.isprintable() and type(mib) is int and 0 <= mib <= 2**50


def _mount_point(path: Path) -> str:
    real = path.resolve()
    return str(next(folder for folder in (real, *real.parents) if os.path.ismount(folder)))


def _certain_owner(home: Path) -> str | None:
    """Owning it is not enough: it may be a group's folder, or a leaver's whose uid has gone to someone else."""
    try:
        if home.is_symlink() or not home.is_dir():
            return None
        account = pwd.getpwuid(home.lstat().st_uid)
    except (KeyError, OSError):
        return None
    return account.pw_name if home.name == account.pw_name or home == Path(account.pw_dir) else None


def _size_mib(home: Path) -> int:
    command = ["du", "--summarize", "--one-file-system", "--block-size=1M", "--", str(home)]
    # Its complaints name people's files, which do not belong in the log.
    du = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False)
    if du.returncode:
        log.warning("du could not read all of %r, so its total may be too low", str(home))
    return int(du.stdout.partition(b"\t")[0] or 0)
