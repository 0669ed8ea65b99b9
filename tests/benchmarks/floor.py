"""The least that a Teams bot on aiohttp can do: check the token, commit a booking, and post a reply.

python -m tests.benchmarks.floor PORT DATABASE KEY BOT_TOKEN APP_ID
"""

import asyncio
import sqlite3
import sys

import aiohttp
import jwt
from aiohttp import web


async def make_app(file, public_key, bot_token, app_id):
    key, sending = jwt.PyJWK.from_json(public_key, "RS256"), set()
    http = aiohttp.ClientSession(headers={"Authorization": f"Bearer {bot_token}"}, raise_for_status=True)
    database = sqlite3.connect(file)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE bookings (who, what)")

    async def reply(activity):
        url = f"{activity['serviceUrl']}v3/conversations/{activity['conversation']['id']}/activities"
        async with http.post(url, json={"type": "message", "text": "Done."}) as response:
            await response.read()

    async def receive(request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        jwt.decode(token, key, ["RS256"], audience=app_id, issuer="https://api.botframework.com")
        activity = await request.json()
        if "/reserve" in activity["text"]:
            with database:
                database.execute("INSERT INTO bookings VALUES (?, ?)", (activity["from"]["id"], activity["text"]))
        sending.add(task := asyncio.create_task(reply(activity)))
        task.add_done_callback(sending.discard)
        return web.Response()

    app = web.Application()
    app.router.add_post("/api/messages", receive)
    return app


if __name__ == "__main__":
    web.run_app(make_app(*sys.argv[2:]), host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
