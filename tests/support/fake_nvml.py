"""A node with made-up GPUs, for the real agent to read through the real `pynvml`, and real processes to put on them."""

import functools
import os
import pwd
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import tools

ACCOUNTS = {"alice": 54001, "bob": 54002, "carol": 54003}
_LIBRARY = "libnvidia-ml.so.1"
_LISTS = {"compute": 1, "graphics": 2, "both": 3, "mps": 4}
_NO_MIG = -1
_HANG = -1


@functools.cache
def _built_library() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder, _LIBRARY), Path(__file__).with_suffix(".c")
        subprocess.run([tools.program("cc"), "-shared", "-fPIC", "-Wall", "-o", library, source, "-ldl"], check=True)
        return library.read_bytes()


class FakeNvml:
    """A100 40 GB cards, idle at first. Every change reaches a running agent at its next call."""

    def __init__(self, folder: Path, gpus: int = 8):
        folder = folder.resolve()
        folder.mkdir(parents=True, exist_ok=True)
        self.library = folder / _LIBRARY
        self.library.write_bytes(_built_library())
        self._state = folder / "nvml-state"
        self.env = {
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])),
            "LD_PRELOAD": _LIBRARY,
            "FAKE_NVML_STATE": str(self._state),
            **{f"FAKE_ACCOUNT_{uid}": name for name, uid in ACCOUNTS.items()},
        }
        first_serial = zlib.crc32(bytes(folder)) % 2**30  # so that two fake nodes share no UUID
        self._serials = [first_serial + index for index in range(gpus)]
        self._unlisted_mib = {}
        self._slices = {}
        self._processes = {}
        self._faults = []
        self.install("570.86.15")

    def install(self, version: str, unsuffixed: int = 16, v2: int = 24, v3: int = 24) -> None:
        """Sets the driver's version, and the bytes in a row of each process list: 0 where it lacks that symbol."""
        self._driver = f"{version} {unsuffixed} {v2} {v3}"
        self._write()

    def partition(self, gpu: int, slices: int) -> None:
        """Turns MIG on, with so many slices of 5 GiB."""
        self._slices[gpu] = slices
        self._write()

    def run(
        self,
        pid: int,
        gpus: Iterable[int],
        mib: int | None = 20000,
        busy: bool = True,
        *,
        percent: int | None = None,
        lists: str = "compute",
        exiting: bool = False,
        mig_slice: int = 0,
        sampled_as: int | None = None,
    ) -> None:
        """Puts a process on these GPUs, or changes it there.

        `mib=None` is a size that the driver withholds. `percent` gives its exact utilisation, in place of `busy`.
        `lists` is "compute", "graphics", "both" or "mps". An `exiting` one is gone the moment that processes are
        listed. `sampled_as` is the pid that its utilisation is credited to, if not its own.
        """
        if percent is None:
            percent = 90 if busy else -1
        for gpu in gpus:
            row = -1 if mib is None else mib, percent, _LISTS[lists], int(exiting), mig_slice, sampled_as or pid
            self._processes[gpu, pid] = " ".join(map(str, row))
        self._write()

    def stop(self, pid: int) -> None:
        self._processes = {key: row for key, row in self._processes.items() if key[1] != pid}
        self._write()

    def leak(self, gpu: int, mib: int) -> None:
        """Sets how much memory is in use that no listed process explains."""
        self._unlisted_mib[gpu] = mib
        self._write()

    def unplug(self, gpu: int) -> None:
        """Drops a card from the driver's list, so that those after it move down one index."""
        del self._serials[gpu]
        self._write()

    def fail(self, code: int, gpu: int | None = None, call: str = "nvml") -> None:
        """Makes the C functions whose names contain `call` return a `pynvml.NVML_ERROR_*`, on one GPU or everywhere."""
        self._faults.append(f"{call} {-1 if gpu is None else gpu} {code}")
        self._write()

    def hang(self, gpu: int | None = None, call: str = "nvml") -> None:
        self.fail(_HANG, gpu, call)

    def recover(self) -> None:
        """Ends every failure and hang."""
        self._faults.clear()
        self._write()

    def _write(self) -> None:
        lines = [f"driver {self._driver}\n"]
        lines += [
            f"card {serial} {self._unlisted_mib.get(gpu, 0)} {self._slices.get(gpu, _NO_MIG)}\n"
            for gpu, serial in enumerate(self._serials)
        ]
        lines += [f"process {gpu} {pid} {row}\n" for (gpu, pid), row in self._processes.items()]
        lines += [f"fault {fault}\n" for fault in self._faults]
        draft = self._state.with_suffix(".new")
        draft.write_text("".join(lines))
        draft.replace(self._state)


@contextmanager
def idle_process(uid: int | None = None, shell: str | Path = "/bin/sh") -> Iterator[int]:
    """A shell that waits on a pipe, and so cannot outlive the tests."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", "echo; read _"], executable=shell, user=uid, cwd="/", **pipes) as process:
        process.stdout.readline()  # only now is /proc sure to show its final name
        try:
            yield process.pid
        finally:
            process.kill()


@contextmanager
def human_process(account: str = "alice") -> Iterator[tuple[int, str]]:
    """The pid of an idle process, and the name that an agent started with `FakeNvml.env` gives its owner.

    Root can be anyone in ACCOUNTS. Other users have only their own account: it stands in for alice, under its own name,
    and a test that needs a second person is skipped.
    """
    if os.getuid() == 0:
        uid, name = ACCOUNTS[account], account
    elif account == "alice" and os.getuid() >= 1000:
        uid, name = None, pwd.getpwuid(os.getuid()).pw_name
    else:
        pytest.skip(f"needs root, to start a process as {account}")
    with idle_process(uid) as pid:
        yield pid, name
