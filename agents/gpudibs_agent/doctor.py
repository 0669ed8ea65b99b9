"""`gpudibs-agent doctor`. It sends no report and takes no socket, so it is safe beside a running agent."""

from __future__ import annotations

import json
import os
import socket
import ssl
import stat
import time
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from gpudibs_agent import doubts
from gpudibs_agent.local import UNAVAILABLE, LineTooLong, read_line
from gpudibs_agent.options import Options
from gpudibs_agent.procfs import Proc
from gpudibs_agent.report import Report
from gpudibs_agent.uplink import NotDelivered, Uplink

OK, NOTE, FAIL = "ok", "note", "FAIL"
_PATIENCE_SECONDS = 5
_MAX_REPLY_BYTES = 64 * 1024
_OUT_OF_DATE = (9, 10)  # OpenSSL's X509_V_ERR_CERT_NOT_YET_VALID and _HAS_EXPIRED
_WRONG_NAME = (62, 64)  # X509_V_ERR_HOSTNAME_MISMATCH and _IP_ADDRESS_MISMATCH


class Finding(NamedTuple):
    verdict: str
    subject: str
    text: str
    fix: str = ""


def examine(chosen: Options, report: Report, proc: Path = Path("/proc")) -> Iterator[Finding]:
    if os.geteuid() == 0:
        fix = "Run this under the agent's account: runuser -u gpudibs -- gpudibs-agent doctor ..."
        yield Finding(NOTE, "account", "root can see and read what the agent may not", fix)
    yield from _driver(report)
    yield from _processes(Proc(proc))
    for doubt in report.doubts:
        if doubt not in (doubts.HIDDEN_PROCESSES, doubts.PID_NAMESPACE):
            yield Finding(NOTE, "doubt", doubt)
    yield from _bot(chosen)
    yield _socket(chosen.socket)


def show(findings: Iterable[Finding]) -> int:
    """Returns the exit status."""
    failed = False
    for verdict, subject, text, fix in findings:
        print(f"{verdict:4}  {subject}: {text}" + (f"\n      Fix: {fix}" if fix else ""), flush=True)
        failed |= verdict == FAIL
    return int(failed)


def _driver(report: Report) -> Iterator[Finding]:
    if report.problem:
        fix = "Install or load the NVIDIA driver, so that nvidia-smi works under the agent's account."
        yield Finding(FAIL, "driver", report.problem, fix)
        return
    yield Finding(OK, "driver", f"version {report.driver}, GPUs: {len(report.gpus)}")
    for gpu in report.gpus:
        if gpu.problem:
            yield Finding(FAIL, f"GPU {gpu.index}", gpu.problem, "Look for Xid in dmesg, then reset it or reboot.")
        elif gpu.used_mib is None:
            fix = "Let the agent's account read and write /dev/nvidia*, and see the doubt below."
            yield Finding(FAIL, f"GPU {gpu.index}", "cannot be read", fix)


def _processes(proc: Proc) -> Iterator[Finding]:
    hindrances = {doubts.PID_NAMESPACE: proc.in_pid_namespace(), doubts.HIDDEN_PROCESSES: proc.hides_processes()}
    for doubt, holds in hindrances.items():
        if holds:
            cause, _, fix = doubt.partition(". ")
            yield Finding(FAIL, "/proc", cause, fix)
    if not any(hindrances.values()):
        yield Finding(OK, "/proc", "shows everyone's processes")


def _bot(chosen: Options) -> Iterator[Finding]:
    if chosen.destination is None:
        fix = "Give the same --url, --token-file and --ca-file as the agent, and let its account read those files."
        yield Finding(FAIL, "options", str(chosen.unusable), fix)
        return
    url = chosen.destination.url
    try:
        Uplink(url, chosen.destination.token, chosen.destination.authority).check()
    except NotDelivered as refusal:
        subject = "token" if refusal.status == HTTPStatus.UNAUTHORIZED else "bot"
        yield Finding(FAIL, subject, str(refusal), _fix_for(refusal))
        return
    yield Finding(OK, "bot", f"answers at {url.geturl()}")
    yield Finding(OK, "token", "is accepted")


def _fix_for(refusal: NotDelivered) -> str:
    failure = refusal.failure
    if isinstance(failure, ssl.SSLCertVerificationError):
        if failure.verify_code in _OUT_OF_DATE:
            return "Check this node's clock, or renew the bot's certificate."
        if failure.verify_code in _WRONG_NAME:
            return "Use the name that the bot's certificate was issued for in --url."
        return "If a private authority issued the bot's certificate, give the authority's own with --ca-file."
    if isinstance(failure, ssl.SSLError):
        return "Give the name and port of the HTTPS proxy or tunnel in --url, not the bot's own port."
    if isinstance(failure, socket.gaierror):
        return "Check the host name in --url, and this node's DNS."
    if failure:
        return "Check --url, that the bot and its proxy are running, and that no firewall is in the way."
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        return "On the bot's server, run `gpudibs node add NAME --replace-token`. Save it here, and restart the agent."
    if (refusal.status or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return "Start the bot, or run `gpudibs doctor` on its server."
    return "Give the bot's own address in --url, without /api/messages."


def _socket(path: Path) -> Finding:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_PATIENCE_SECONDS)
            connection.connect(str(path))
            connection.sendall(b"{}\n")  # no call, so the agent answers without asking the bot
            reply = json.loads(read_line(connection, time.monotonic() + _PATIENCE_SECONDS, _MAX_REPLY_BYTES))
            kind, text = reply["kind"], reply["text"]
    except (OSError, LineTooLong, ValueError, LookupError, TypeError) as failure:
        fix = "Start the agent (systemctl start gpudibs-agent). If it is running, its log says why it has no socket."
        return Finding(FAIL, "socket", f"no agent answers at {path}: {failure}", fix)
    if kind == UNAVAILABLE:
        return Finding(FAIL, "socket", text, "Check that the agent's account can look up users: getent passwd UID")
    for folder in path.resolve().parents:
        if not folder.stat().st_mode & stat.S_IXOTH:
            return Finding(FAIL, "socket", f"other users' `dibs` cannot enter {folder}", f"chmod o+x {folder}")
    return Finding(OK, "socket", f"an agent answers at {path}")
