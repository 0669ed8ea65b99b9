"""`gpudibs serve`, forked from a process that has done its imports, which are most of a start."""

import os

import bot.cli.serve  # noqa: F401
from bot.chat.grammar import parser
from bot.cli.main import app
from bot.cli.settings import SECRET_VARIABLE

parser()


def serve(settings_file, secret, log):
    os.dup2(log.fileno(), 2)
    os.environ[SECRET_VARIABLE] = secret
    app(["serve", "--settings", str(settings_file)])
