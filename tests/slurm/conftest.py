import json
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter

from gpudibs_agent.slurm.commands import Commands
from gpudibs_agent.slurm.reader import Reader
from gpudibs_agent.slurm.report import SlurmReport


class CountedCommands(Commands):
    def __init__(self):
        super().__init__()
        self.ran = []

    def run(self, *command, **options):
        self.ran.append(command)
        return super().run(*command, **options)


@pytest.fixture
def commands():
    return CountedCommands()


@pytest.fixture
def read(commands):
    """Each reading is also checked as the server will check it."""
    reader = Reader(commands, 30)
    return lambda: TypeAdapter(SlurmReport).validate_json(json.dumps(asdict(reader.read())), strict=True)
