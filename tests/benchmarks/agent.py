"""The agent's CPU time and memory while it samples 8 fake GPUs with 4 processes and reports over loopback HTTP.

The fake driver answers almost at once, so this is the agent's own share. Run: python -m tests.benchmarks.agent
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.fake_nvml import FakeNvml, human_process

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
    """From the scheduler's count of nanoseconds, since the clock ticks in /proc/PID/stat are too coarse."""
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def rss_mib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    with ExitStack() as stack:
        nvml = FakeNvml(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        for gpu in range(4):
            pid, _ = stack.enter_context(human_process())
            nvml.run(pid, [gpu])
        sink = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Sink))
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        stack.callback(sink.shutdown)
        env = os.environ | nvml.env | {"GPUDIBS_URL": f"http://127.0.0.1:{sink.server_port}", "GPUDIBS_TOKEN": "any"}
        agent = stack.enter_context(subprocess.Popen([sys.executable, "-m", "gpudibs_agent"], env=env))
        stack.callback(agent.terminate)
        if not first_report.wait(20):
            sys.exit("the agent sent no report")
        before = cpu_ms(agent.pid)
        time.sleep(seconds)
        print(f"CPU: {(cpu_ms(agent.pid) - before) / seconds:.2f} ms per second, over {seconds:g} s")
        print(f"RSS: {rss_mib(agent.pid):.1f} MiB")


if __name__ == "__main__":
    main()
