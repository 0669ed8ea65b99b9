"""What the agent costs on 8 fake GPUs with 4 processes. Run: python -m tests.benchmarks.agent

The fake driver answers almost at once, so the CPU time is each program's own share. The count of NVML calls says what a
real driver would add.
"""

import argparse
import ctypes
import os
import pwd
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

import pynvml

from gpudibs_agent.observer import Observer
from gpudibs_agent.reporter import Reporter
from tests.agent.written_node import Directory
from tests.support.fake_nvml import ACCOUNTS, FakeNvml, human_process, idle_process

WARM_UP_SECONDS = 5
CALL_KINDS = ("MemoryInfo", "GetComputeRunning", "GraphicsRunning", "MPSCompute", "ProcessUtilization", "nvml")
first_report = threading.Event()


class Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()
        first_report.set()

    def log_message(self, *_):
        pass


def cpu_ms(pid):
    """From the process's own clock, which is finer than /proc's ticks and includes threads that have ended."""
    clock = ctypes.c_int()
    if code := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(code, os.strerror(code))
    return time.clock_gettime(clock.value) * 1000


def rss_mib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def fake_node(gpus, jobs=4, busy=True):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        nvml = FakeNvml(folder, gpus)
        pids = [stack.enter_context(human_process())[0] for _ in range(jobs)]
        for number, pid in enumerate(pids):
            nvml.run(pid, [number % gpus], mib=5000, busy=busy)
        yield nvml, folder, pids


def load_here(nvml):
    os.environ["FAKE_NVML_STATE"] = nvml.env["FAKE_NVML_STATE"]
    pynvml.nvmlLib, pynvml._nvmlGetFunctionPointer_cache = ctypes.CDLL(str(nvml.library)), {}
    return pynvml.nvmlLib


def side_by_side(seconds, gpus, peers):
    with ExitStack() as stack:
        nvml, folder, pids = stack.enter_context(fake_node(gpus))
        sink = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Sink))
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        stack.callback(sink.shutdown)
        env = os.environ | nvml.env | {"GPUDIBS_URL": f"http://127.0.0.1:{sink.server_port}", "GPUDIBS_TOKEN": "any"}
        env["GPUDIBS_SOCKET"] = str(folder / "agent.sock")
        commands, port = {"gpudibs-agent": [sys.executable, "-m", "gpudibs_agent"]}, free_port()
        if peers:
            exporter = [peers / "bin/nvitop-exporter", "--interval=1", "--hostname=node", "--bind=127.0.0.1"]
            commands["nvitop-exporter"] = [*exporter, f"--port={port}"]
            commands["gpustat"] = [peers / "bin/gpustat", "--interval=1", "--show-pid"]
        programs = {}
        for name, command in commands.items():
            log = stack.enter_context((folder / name).open("w"))
            programs[name] = stack.enter_context(subprocess.Popen(command, env=env, stdout=log, stderr=log))
            stack.callback(programs[name].terminate)
        if not first_report.wait(20):
            sys.exit("the agent sent no report")
        time.sleep(WARM_UP_SECONDS)
        before = {name: cpu_ms(program.pid) for name, program in programs.items()}
        time.sleep(seconds)
        costs = {name: (cpu_ms(each.pid) - before[name], rss_mib(each.pid)) for name, each in programs.items()}
        if peers:  # a peer that failed to read the GPUs would look cheap
            metrics = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics").read().decode()
            shown = (folder / "gpustat").read_text()
            if not all(f'pid="{pid}"' in metrics and f"/{pid}" in shown for pid in pids):
                sys.exit("a peer did not see every process")
    print(f"| Over {seconds:g} s | CPU, ms per second | RSS, MiB |\n|---|---|---|")
    for name, (cpu, rss) in costs.items():
        print(f"| {name} | {cpu / seconds:.2f} | {rss:.1f} |")


def count_calls(seconds=600):
    print(f"| NVML calls per second | {' | '.join(CALL_KINDS[:-1])} | All |\n|{'---|' * (len(CALL_KINDS) + 1)}")
    for gpus, busy in [(8, True), (8, False), (1, True), (1, False)]:
        with fake_node(gpus, busy=busy) as (nvml, _, _):
            library, observe = load_here(nvml), Observer().observe
            for now in range(seconds):
                observe(now)
            rates = " | ".join(f"{library.fake_calls(kind.encode()) / seconds:.2f}" for kind in CALL_KINDS)
            print(f"| 4 {'working' if busy else 'idle'} processes, {gpus}-GPU node | {rates} |")


def churn(samples, every=20):
    """Every so many samples a real process starts, and the oldest dies and stays listed until the next."""
    print("| Samples | Processes so far | RSS, MiB | Python's allocated blocks |\n|---|---|---|---|")
    uids = list(ACCOUNTS.values()) if os.getuid() == 0 else [os.getuid()]
    directory = Directory()
    directory.names = {uid: f"user{uid}" for uid in uids}
    with fake_node(8, jobs=0) as (nvml, _, _), patch.object(pwd, "getpwuid", directory.getpwuid):
        load_here(nvml)
        observe, reporter = Observer().observe, Reporter(lambda report: None, interval_s=1)
        jobs, dead = deque(), None
        for now in range(samples + 1):
            started, between = divmod(now, every)
            if not between:
                job = ExitStack()
                jobs.append((job, job.enter_context(idle_process(uids[started % len(uids)]))))
                nvml.run(jobs[-1][1], [started % 8], mib=500 + started % 5000, busy=bool(started % 3))
                nvml.stop(dead)
                if len(jobs) > 4:
                    job, dead = jobs.popleft()
                    job.close()
            reporter.offer(observe(now), now)
            if now and now % (samples // 5) == 0:
                print(f"| {now:,} | {started:,} | {rss_mib(os.getpid()):.1f} | {sys.getallocatedblocks():,} |")
        for job, _ in jobs:
            job.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="for which CPU time is measured")
    parser.add_argument("--gpus", type=int, default=8, help="on which CPU time is measured")
    parser.add_argument("--peers", type=Path, metavar="VENV", help="one with nvitop-exporter and gpustat installed")
    parser.add_argument("--samples", type=int, default=100_000, help="over which memory is followed; 0 for none")
    chosen = parser.parse_args()
    side_by_side(chosen.seconds, chosen.gpus, chosen.peers)
    print()
    count_calls()
    if chosen.samples:
        print()
        churn(chosen.samples)


if __name__ == "__main__":
    main()
