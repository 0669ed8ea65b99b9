"""`gpudibs-agent slurm`. Reading, reporting and answering each have a thread, so that none holds up another."""

from __future__ import annotations

import json
import logging
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from http import HTTPStatus

from gpudibs_agent.options import Destination, SlurmOptions
from gpudibs_agent.relay import start_relay
from gpudibs_agent.report import HEARTBEAT_SECONDS
from gpudibs_agent.reporter import RETRY_SECONDS
from gpudibs_agent.slurm.commands import Commands, Unreadable
from gpudibs_agent.slurm.estimates import Estimator
from gpudibs_agent.slurm.questions import HOLD_SECONDS, QUESTIONS_PATH, Answer, Poll
from gpudibs_agent.slurm.reader import Reader
from gpudibs_agent.slurm.readings import Readings
from gpudibs_agent.slurm.report import SLURM_REPORT_PATH
from gpudibs_agent.uplink import NotDelivered, Uplink

_PATIENCE_SECONDS = 10
_SHORTEST_EMPTY_POLL_SECONDS = 1  # in case the bot does not hold it
_SHORTEST_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


def run(chosen: SlurmOptions) -> None:
    commands = Commands()
    reader = Reader(commands, chosen.interval_s)
    if chosen.destination is not None:
        _serve(chosen, chosen.destination, reader, Estimator(commands, time.monotonic))
        return
    try:
        print(json.dumps(asdict(reader.read()), indent=2))
    except Unreadable as failure:
        sys.exit(f"gpudibs-agent: {failure}")


def _serve(chosen: SlurmOptions, destination: Destination, reader: Reader, estimator: Estimator) -> None:
    uplink = Uplink(destination.url, destination.token, destination.authority)
    readings, news = Readings(reader.read, chosen.interval_s, time.monotonic), threading.Event()
    start_relay(chosen.socket, uplink.ask)
    _until_one_fails(
        lambda: _keep_reading(readings, news),
        lambda: _keep_reporting(readings, news, uplink),
        lambda: _keep_answering(estimator, uplink),
    )


def _until_one_fails(*loops: Callable[[], None]) -> None:
    """An agent with a dead thread would look alive, so it ends and is restarted."""
    failures: queue.Queue[Exception] = queue.Queue()

    def watch(loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception as failure:
            failures.put(failure)

    for loop in loops:
        threading.Thread(target=watch, args=[loop], daemon=True).start()
    while True:
        with suppress(queue.Empty):
            raise failures.get(timeout=1)  # a signal that another thread took is handled only on waking


def _keep_reading(readings: Readings, news: threading.Event) -> None:
    while True:
        pause_s = readings.refresh()
        news.set()
        time.sleep(pause_s)


def _keep_reporting(readings: Readings, news: threading.Event, uplink: Uplink) -> None:
    link = _Link("the bot is receiving reports")
    news.wait()
    while True:
        news.clear()
        try:
            uplink.post(SLURM_REPORT_PATH, readings.latest(), HTTPStatus.NO_CONTENT, _PATIENCE_SECONDS)
        except NotDelivered as failure:
            link.failed(str(failure), failure.status)
            news.wait(RETRY_SECONDS)
        else:
            link.works()
            news.wait(HEARTBEAT_SECONDS)


def _keep_answering(estimator: Estimator, uplink: Uplink) -> None:
    link = _Link("the bot can ask for start estimates")
    answers: tuple[Answer, ...] = ()
    while True:
        poll, answers, began = Poll(answers), (), time.monotonic()
        try:
            body = uplink.post(QUESTIONS_PATH, poll, HTTPStatus.OK, HOLD_SECONDS + _PATIENCE_SECONDS)
            answers = estimator.answers_to(body)
        except (NotDelivered, ValueError) as failure:
            link.failed(f"no start estimates: {failure}", getattr(failure, "status", HTTPStatus.OK))
            time.sleep(RETRY_SECONDS)
        else:
            link.works()
            shortest_s = _SHORTEST_POLL_SECONDS if answers else _SHORTEST_EMPTY_POLL_SECONDS
            time.sleep(max(0, began + shortest_s - time.monotonic()))


class _Link:
    """Logs each kind of failure once in an outage, and its end."""

    def __init__(self, good_news: str) -> None:
        self._good_news = good_news
        self._works = False
        self._statuses: set[int | None] = set()

    def failed(self, cause: str, status: int | None) -> None:
        if status not in self._statuses:
            log.warning("%s (will keep trying)", cause)
        self._works = False
        self._statuses.add(status)

    def works(self) -> None:
        if not self._works:
            log.info("%s", self._good_news)
        self._works = True
        self._statuses.clear()
