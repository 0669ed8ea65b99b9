"""Pages and downloads, with the headers that keep a link's token to its reader."""

import asyncio
import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from bot.chat.wording.voice import gpus, named_gpus

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).with_name("templates")
_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}


async def page(name: str, status: int = 200, **values: object) -> web.Response:
    """Drawn off the event loop, so `values` must not change meanwhile."""
    return _html(await asyncio.to_thread(_drawn, name, **values), status)


def no_entry(command: str) -> web.Response:
    """Anyone can ask for this, so it is drawn only once."""
    return _html(_drawn_once("no_entry", command=command), 403)


def _drawn(name: str, /, **values: object) -> str:
    return _templates().get_template(f"{name}.html").render(values, here=name)


_drawn_once = cache(_drawn)


def _html(html: str, status: int) -> web.Response:
    headers = _PRIVATE | {"Content-Security-Policy": _content_policy()}
    return web.Response(text=html, status=status, content_type="text/html", headers=headers)


def download(body: bytes, content_type: str, name: str) -> web.Response:
    headers = _PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=headers)


@cache
def _templates() -> "Environment":
    import jinja2  # here, so that a server whose pages nobody opens never holds it in memory

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # it would add to each page's first load, and gains these templates nothing
    )
    templates.globals["source"] = _source
    templates.filters |= {"gpus": gpus, "named_gpus": named_gpus, "hours": _hours, "percent": "{:.2%}".format}
    return templates


def _hours(amount: float) -> str:
    return f"{amount:.1f}" if 0 < amount < 10 else f"{amount:,.0f}"


@cache
def _source(name: str) -> str:
    return (_TEMPLATES / name).read_text("utf-8")


@cache
def _content_policy() -> str:
    style, script = (
        base64.b64encode(hashlib.sha256(_source(name).encode()).digest()).decode() for name in ("style.css", "live.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; connect-src 'self'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
