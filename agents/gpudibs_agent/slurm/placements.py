"""Which GPUs each running job holds, which only `scontrol --details show job` says.

That output also has names, comments and paths, printed raw, so anyone can make it hold lines of their choice. Two
things in it can be trusted. From a marked SubmitTime to the job's devices there is no free text. And between one
marked SubmitTime and the next there is one true JobId line: where there seem to be more, that job is asked for alone.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from contextlib import suppress

from gpudibs_agent.slurm.commands import Commands, Unreadable
from gpudibs_agent.slurm.jobs import Row, shares_as_asked
from gpudibs_agent.slurm.notation import gres, hosts
from gpudibs_agent.slurm.report import Share

DETAILS_COMMAND = ("scontrol", "--all", "--details", "show", "job")
_MAX_ASKED_ALONE = 3  # in one reading

_JOB_ID = re.compile(r"\nJobId=(\d+) ")
_DEVICES = re.compile(r"\n +Nodes=(\S+) CPU_IDs=\S* Mem=\d+ GRES=(\S*)")

Shares = tuple[Share, ...]


class Placements:
    """A job keeps its GPUs for as long as it runs, so each is looked up once."""

    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._known: dict[tuple[str, str, str], Shares] = {}

    def of(self, rows: Iterable[Row], gpu_nodes: Container[str]) -> list[tuple[Row, Shares]]:
        """Any job on a GPU node may hold some: an exclusive one gets them without asking."""
        running = [row for row in rows if not row.is_pending and any(node in gpu_nodes for node in hosts(row.nodelist))]
        self._known = {key: self._known[key] for key in map(_key, running) if key in self._known}
        with suppress(Unreadable):  # the reading is still good without indices
            self._look_up(running)
        return [(row, shares) for row in running if (shares := self._shares(row, gpu_nodes))]

    def _look_up(self, running: list[Row]) -> None:
        if len(self._unknown(running)) > _MAX_ASKED_ALONE:
            found = parse_details(self._commands.output(*DETAILS_COMMAND), self._commands.mark)
            for row in self._unknown(running):
                self._learn(row, found.get(row.number, ""))
        for row in self._unknown(running)[:_MAX_ASKED_ALONE]:
            printed = self._commands.run(*DETAILS_COMMAND, row.id).stdout  # it fails if the job has ended meanwhile
            _, *records = _split(printed, self._commands.mark)
            self._learn(row, records[0] if len(records) == 1 else "")

    def _unknown(self, running: list[Row]) -> list[Row]:
        return [row for row in running if _key(row) not in self._known]

    def _learn(self, row: Row, record: str) -> None:
        own_lines = record.partition("\n   MinCPUsNode=")[0]
        held = {node: listed for nodes, listed in _DEVICES.findall(own_lines) for node in hosts(nodes)}
        if held.keys() == set(hosts(row.nodelist)):
            self._known[_key(row)] = tuple(share for node in held if (share := _share(node, held[node])))

    def _shares(self, row: Row, gpu_nodes: Container[str]) -> Shares:
        if (known := self._known.get(_key(row))) is None:
            return shares_as_asked(row, gpu_nodes)
        return tuple(share for share in known if share.node in gpu_nodes)


def parse_details(printed: str, mark: str) -> dict[str, str]:
    """By job number, the text from its SubmitTime on."""
    parts = _split(f"\n{printed}", mark)
    numbers = map(_JOB_ID.findall, parts)
    return {found[0]: record for found, record in zip(numbers, parts[1:]) if len(found) == 1}


def _split(printed: str, mark: str) -> list[str]:
    return re.split(rf"SubmitTime=\d+{mark}", printed)


def _key(row: Row) -> tuple[str, str, str]:
    return row.number, row.start, row.nodelist  # a requeued or resized job is placed anew


def _share(node: str, listed: str) -> Share | None:
    gpus = [each for each in gres(listed) if each.name == "gpu"]
    count = sum(len(each.indices) or each.amount for each in gpus)
    return Share(node, count, tuple(sorted(index for each in gpus for index in each.indices))) if count else None
