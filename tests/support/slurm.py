"""A real Slurm with fake GPUs, on loopback, in a folder of its own.

    node   GPUs                            features      partitions
    gpu01  4 a100                          ampere,80gb   gpu (the default), scavenge
    gpu02  4 a100, also as 8 shards        ampere,80gb   gpu, scavenge
    mix01  2 a100 and 2 v100               ampere,volta  gpu, short (one hour at most)
    cpu01  none                                          cpu

Each has 8 CPUs and 8000 MiB. Jobs in `gpu` preempt those in `scavenge`. Tests use the `slurm` fixture.
"""

import os
import pwd
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.tools import program

NODES = {
    "gpu01": "Gres=gpu:a100:4 Features=ampere,80gb",
    "gpu02": "Gres=gpu:a100:4,shard:8 Features=ampere,80gb",
    "mix01": "Gres=gpu:a100:2,gpu:v100:2 Features=ampere,volta",
    "cpu01": "",
}
ME = pwd.getpwuid(os.getuid()).pw_name
DEADLINE_SECONDS = 30

_SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={me}
SlurmdUser={me}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
MailProg=/bin/true
MessageTimeout=2
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
KillWait=1
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu,shard
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
{nodes}
PartitionName=gpu Nodes=gpu[01-02],mix01 Default=YES MaxTime=2-00:00:00 PriorityTier=2
PartitionName=scavenge Nodes=gpu[01-02] PriorityTier=1
PartitionName=short Nodes=mix01 MaxTime=60 PriorityTier=2
PartitionName=cpu Nodes=cpu01
"""
_GRES = """
NodeName=gpu[01-02] Name=gpu Type=a100 File={folder}/gpu[0-3]
NodeName=gpu02 Name=shard Count=8
NodeName=mix01 Name=gpu Type=a100 File={folder}/gpu[0-1]
NodeName=mix01 Name=gpu Type=v100 File={folder}/gpu[2-3]
"""
# The daemons listen either everywhere or at the address of the host's name, so they are told that it is localhost.
_HOST_NAME = '#include <string.h>\nint gethostname(char *name, size_t n) { strncpy(name, "localhost", n); return 0; }'


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}  # all that a client needs
        self._programs = {name: program(name) for name in ("munged", "slurmctld", "slurmd", "sbatch", "cc")}
        self._daemons = {}

    def start(self):
        self._write_files()
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self._spawn("munged", "munged", "--foreground", "--force", f"--socket={self.folder}/munge.sock", *files)
        self.wait((self.folder / "munge.sock").exists)
        self._start_controller()
        for node in NODES:
            self._spawn(node, "slurmd", "-D", "-N", node)
        self.wait(self._is_idle)

    def stop(self):
        try:
            if self._daemons.keys() >= NODES.keys():
                self._cancel_jobs()  # they would outlive the daemons
        finally:
            for daemon in self._daemons.values():
                daemon.kill()
                daemon.wait()

    def run(self, *command, user=None):
        done = subprocess.run(
            command, env=self._environment(), cwd=self.folder, user=user, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, *options, user=None):
        """A job that sleeps, for an hour unless the options say otherwise. Returns its id."""
        usual = "--parsable", "--output=/dev/null", "--time=60", "--wrap=exec sleep 600"
        return self.run("sbatch", *usual, *options, user=user)

    def start_job(self, *options, user=None):
        job = self.submit(*options, user=user)
        self.wait(lambda: "RUNNING" in self.run("squeue", "-h", "-j", job, "-o", "%T"))
        return job

    def drain(self, node, reason):
        self.run("scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={reason}")

    @contextmanager
    def controller_down(self):
        self._daemons["slurmctld"].terminate()
        self._daemons["slurmctld"].wait()
        try:
            yield
        finally:
            self._start_controller()

    @contextmanager
    def setting(self, line):
        """One more line in slurm.conf, of the kind that needs no restart."""
        file = self.folder / "slurm.conf"
        before = file.read_text()
        try:
            file.write_text(f"{before}{line}\n")
            self.run("scontrol", "reconfigure")
            yield
        finally:
            file.write_text(before)
            self.run("scontrol", "reconfigure")

    def reset(self):
        self._cancel_jobs()
        if drained := self.run("sinfo", "-h", "-t", "drain,down", "-o", "%N"):
            self.run("scontrol", "update", f"NodeName={drained}", "State=RESUME")
        self.wait(self._is_idle)

    def wait(self, condition):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, (self.folder / "log").read_text()[-4000:]
            time.sleep(0.05)
        return result

    def _cancel_jobs(self):
        def none_left():
            if jobs := set(self.run("squeue", "-h", "-a", "-o", "%F").split()):
                self.run("scancel", "--quiet", *jobs)
            return not jobs

        self.wait(none_left)

    def _is_idle(self):
        return set(self.run("sinfo", "-h", "-N", "-o", "%T").split()) == {"idle"}

    def _start_controller(self):
        self._spawn("slurmctld", "slurmctld", "-D")
        ping = ["scontrol", "ping"]
        self.wait(lambda: b"is UP" in subprocess.run(ping, env=self._environment(), capture_output=True).stdout)

    def _environment(self):
        return {"PATH": os.environ["PATH"]} | self.env

    def _spawn(self, name, daemon, *arguments):
        env = self._environment() | {"LD_PRELOAD": str(self.folder / "hostname.so")}
        with (self.folder / "log").open("a") as log:
            command = [self._programs[daemon], *arguments]
            self._daemons[name] = subprocess.Popen(command, env=env, cwd=self.folder, stdout=log, stderr=log)

    def _write_files(self):
        folder = self.folder
        folder.chmod(0o755)  # other accounts submit jobs too
        port, *ports = _free_ports(1 + len(NODES))
        nodes = "\n".join(
            f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={own} CPUs=8 RealMemory=8000 {rest}"
            for (name, rest), own in zip(NODES.items(), ports, strict=True)
        )
        (folder / "slurm.conf").write_text(_SETTINGS.format(folder=folder, port=port, me=ME, nodes=nodes))
        (folder / "gres.conf").write_text(_GRES.format(folder=folder))
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        for index in range(4):
            (folder / f"gpu{index}").touch()
        build = [self._programs["cc"], "-shared", "-fPIC", "-xc", "-o", folder / "hostname.so", "-"]
        subprocess.run(build, input=_HOST_NAME, text=True, check=True)


@contextmanager
def running_slurm():
    with TemporaryDirectory() as folder:  # short, as a socket's path must be
        cluster = Slurm(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(scope="session")
def slurm_daemons():
    with running_slurm() as cluster:
        yield cluster


@pytest.fixture
def slurm(slurm_daemons, monkeypatch):
    """Idle at the start of each test. Slurm's commands find it, here and in any process that the test starts."""
    monkeypatch.setenv("SLURM_CONF", slurm_daemons.env["SLURM_CONF"])
    yield slurm_daemons
    slurm_daemons.reset()
