import ctypes
import json
import os
import pwd
import queue
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pynvml
import pytest

from gpudibs_agent import procfs
from gpudibs_agent.observer import Observer
from tests.agent.written_node import Directory, WrittenNode
from tests.support.fake_nvml import FakeNvml, idle_process

DEADLINE_SECONDS = 20


@pytest.fixture
def nvml(tmp_path):
    return FakeNvml(tmp_path / "nvml")


@pytest.fixture
def library(nvml, monkeypatch):
    """The fake library, loaded into this process's own binding for one test."""
    loaded = ctypes.CDLL(str(nvml.library))
    monkeypatch.setenv("FAKE_NVML_STATE", nvml.env["FAKE_NVML_STATE"])
    monkeypatch.setattr(pynvml, "nvmlLib", loaded)
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    return loaded


@pytest.fixture
def observe(library, monkeypatch):
    """As on a host, even where the tests themselves run in a container."""
    monkeypatch.setattr(procfs, "HOST_PID_NAMESPACE", str(Path("/proc/self/ns/pid").readlink()))
    return Observer().observe


@pytest.fixture
def directory(monkeypatch):
    accounts = Directory()
    monkeypatch.setattr(pwd, "getpwuid", accounts.getpwuid)
    monkeypatch.setattr(pwd, "getpwnam", accounts.getpwnam)
    yield accounts
    accounts.answer()


@pytest.fixture
def node(tmp_path, nvml, library, directory):
    return WrittenNode(tmp_path, nvml)


@pytest.fixture
def pid():
    with idle_process() as started:
        yield started


@dataclass
class Request:
    path: str
    headers: dict
    report: dict
    client_port: int


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.answer
        self.close_connection = self.server.hangs_up
        self.server.requests.put(Request(self.path, dict(self.headers), report, self.client_address[1]))
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class FakeBot(ThreadingHTTPServer):
    """Holds a loopback port from the start, but refuses connections until `start`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = 204, b""
        self.hangs_up = False  # after each answer, without saying so
        self.requests = queue.Queue()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01], daemon=True)

    def start(self):
        self.server_activate()
        self.thread.start()

    def hears(self, wanted=lambda report: True):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while True:
            request = self.requests.get(timeout=max(0, deadline - time.monotonic()))
            if wanted(request.report):
                return request


@pytest.fixture
def stopped_bot():
    with FakeBot() as server:
        yield server
        if server.thread.is_alive():
            server.shutdown()


@pytest.fixture
def bot(stopped_bot):
    stopped_bot.start()
    return stopped_bot


@pytest.fixture
def start_agent(nvml):
    started = []

    def start(*arguments, **variables):
        inherited = {name: value for name, value in os.environ.items() if name not in ("GPUDIBS_URL", "GPUDIBS_TOKEN")}
        command = [sys.executable, "-m", "gpudibs_agent", *arguments]
        env = inherited | nvml.env | variables
        started.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for agent in started:
        with agent:
            agent.kill()


@pytest.fixture
def once(start_agent):
    def run(*arguments, **variables):
        agent = start_agent("--once", *arguments, **variables)
        printed, logged = agent.communicate(timeout=DEADLINE_SECONDS)
        assert (agent.returncode, logged) == (0, "")
        return json.loads(printed)

    return run
