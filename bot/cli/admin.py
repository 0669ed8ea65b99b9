"""The admin's commands: straight on the database if it is free, else through the server that holds it."""

from datetime import UTC, datetime

from bot.cli.settings import Settings
from bot.engine.engine import Engine
from bot.engine.store import Store
from bot.web.control import ask_server_to_add_node
from storage.database import Database, InUse


async def add_node(settings: Settings, name: str, *, replace_token: bool) -> str:
    path = settings.server.database
    try:
        database = Database(path)
    except InUse:
        return await ask_server_to_add_node(path, name, replace_token=replace_token)
    engine = Engine(Store(database), settings.policy, lambda: datetime.now(UTC))
    try:
        return await engine.add_node(name, replace_token=replace_token)
    finally:
        await engine.close()
