"""A node whose /proc is written out, for what only a container runtime, systemd or Slurm could make."""

import pwd
import shutil
import threading

from gpudibs_agent.observer import Observer
from gpudibs_agent.procfs import HOST_PID_NAMESPACE

PID = 2**22  # no real process can have it
ID = "c0ffee00" * 8
ALICE, BOB, SUBUID = 1000, 2101171, 166535
ALICES = "/user.slice/user-1000.slice"
LOGIN = f"0::{ALICES}/session-3.scope"
UNSET = 2**32 - 1
HOST_MAP = f"0 0 {UNSET}"


class Directory:
    """Stands in for `pwd`. It can be away, when it knows nobody, or stalled, when it does not answer."""

    def __init__(self):
        self.names = {0: "root", 120: "gdm", ALICE: "alice", BOB: "bob@lab", 65534: "nobody", 1001: "bad\udcff"}
        self.names |= {64030: "slurm", 61200: "jupyter-dynamic", 1002: "jovyan", 1003: "dockremap"}
        self.away = False
        self.questions = 0
        self._answering = threading.Event()
        self._answering.set()

    def getpwuid(self, uid):
        self.questions += 1
        self._answering.wait()
        name = ({} if self.away else self.names)[uid]
        shell = "/usr/sbin/nologin" if name in ("slurm", "jupyter-dynamic", "dockremap") else "/bin/bash"
        return pwd.struct_passwd((name, "x", uid, uid, "", "/", shell))

    def getpwnam(self, name):
        return self.getpwuid({known: uid for uid, known in self.names.items()}[name])

    def stall(self):
        self._answering.clear()

    def answer(self):
        """Returns once every question so far has been answered."""
        self._answering.set()
        for thread in threading.enumerate():
            if thread.name == "look-up":
                thread.join()


class WrittenNode:
    def __init__(self, folder, nvml):
        self.proc, self.subuid, self.mapping = folder / "proc", folder / "subuid", folder / "containers"
        self._nvml = nvml
        self.subuid.write_text("alice:165536:65536\ndockremap:400000:65536\n")
        self.mapping.write_text("")
        self.mapping.chmod(0o644)
        self.write(1, 0, "0::/init.scope")
        self.write("self", 120, "0::/system.slice/gpudibs-agent.service")
        (self.proc / "self/ns").mkdir()
        (self.proc / "self/ns/pid").symlink_to(HOST_PID_NAMESPACE)
        self.observe = Observer(self.mapping, self.proc, self.subuid).observe

    def write(
        self,
        pid,
        uid,
        cgroup=LOGIN,
        *,
        program="python",
        state="S",
        threads=1,
        started=500,
        nested=False,
        uid_map=HOST_MAP,
        login=UNSET,
        thread_of=None,
    ):
        folder = self.proc / str(pid)
        folder.mkdir(parents=True, exist_ok=True)
        status = f"Name:\t{program}\nTgid:\t{thread_of or pid}\nUid:\t{uid}\t0\t0\t0\nNSpid:\t{pid}{' 1' * nested}"
        stat = f"{pid} ({program}) {state} {'0 ' * 16}{threads} 0 {started} 0 0"
        files = {"stat": stat, "status": status, "cgroup": cgroup, "uid_map": uid_map, "loginuid": login}
        for name, text in files.items():
            (folder / name).write_text(f"{text}\n")

    def spawn(self, uid, cgroup=LOGIN, *, pid=PID, gpus=(0,), mib=20000, busy=True, lists="compute", **entry):
        self.write(pid, uid, cgroup, **entry)
        self._nvml.run(pid, gpus, mib, busy, lists=lists)

    def reap(self, pid=PID):
        shutil.rmtree(self.proc / str(pid))

    def process(self, now=0, gpu=0):
        return self.observe(now).gpus[gpu].processes[-1]

    def owner(self, now=0):
        """The user and how they are known, or None."""
        process = self.process(now)
        assert bool(process.user) == bool(process.known_by)
        return process.user and (process.user, process.known_by)
