"""Chromium: cards drawn by Microsoft's Adaptive Cards renderer, and tabs for the dashboard."""

import html
import json
import os
import re
import subprocess
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.support import tools

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1240, "height": 800}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_TEXT = {"default": "#242424", "accent": "#5b5fc7", "good": "#237b4b", "attention": "#c4314b"}
_COLOURS = {name: {"default": colour, "subtle": "#616161"} for name, colour in _TEXT.items()}
# Close to Teams' light theme.
_HOST = {
    "fontFamily": "'Segoe UI', 'Noto Sans', Arial, sans-serif",
    "fontSizes": {"small": 12, "default": 14, "medium": 16, "large": 18, "extraLarge": 24},
    "spacing": {"small": 4, "default": 10, "medium": 14, "padding": 12},
    "actions": {"maxActions": 6, "buttonSpacing": 6, "actionAlignment": "left"},
    "containerStyles": {
        "default": {"backgroundColor": "#fff", "foregroundColors": _COLOURS},
        "emphasis": {"backgroundColor": "#f3f2f1", "foregroundColors": _COLOURS},
    },
}
_PAGE = """<!doctype html><meta charset="utf-8">
<style>
  body { margin: 0; padding: 14px; background: #f0f0f0; display: flex; flex-wrap: wrap; gap: 14px; align-items: start }
  .card { width: %(width)dpx; border-radius: 6px; overflow: hidden; box-shadow: 0 1px 3px #0003 }
  .ac-actionSet { flex-wrap: wrap; row-gap: 6px }
  button { font: 600 14px 'Segoe UI', Arial, sans-serif; padding: 6px 12px; background: #fff; border: 1px solid #d1d1d1;
    border-radius: 4px }
</style>
<body><script src="%(renderer)s"></script><script>
  const results = %(cards)s.map(json => {
    const card = new AdaptiveCards.AdaptiveCard(), context = new AdaptiveCards.SerializationContext();
    card.hostConfig = new AdaptiveCards.HostConfig(%(host)s);
    card.parse(json, context);
    const frame = document.body.appendChild(document.createElement("div"));
    frame.className = "card";
    frame.appendChild(card.render());
    // Teams draws a mention as a coloured name, where this renderer leaves the tag.
    for (const block of frame.querySelectorAll(".ac-textBlock")) {
      block.textContent = block.textContent.replace(/<\\/?at>/g, "");
      block.style.color = "#5b5fc7";
    }
    const edge = frame.getBoundingClientRect().right;
    const clipped = [...frame.querySelectorAll("*")].filter(e => e.getBoundingClientRect().right > edge + 1);
    return {text: frame.innerText, faults: context.eventCount, clipped: clipped.length,
            links: frame.querySelectorAll("a, img, script").length};
  });
  document.body.dataset.results = JSON.stringify(results);
</script>"""


def _chromium(folder, cards, width, *options):
    page = folder / "cards.html"
    renderer = tools.npm_file("adaptivecards/dist/adaptivecards.min.js").as_uri()
    as_script = json.dumps(cards).replace("<", "\\u003c")
    page.write_text(_PAGE % {"width": width, "renderer": renderer, "cards": as_script, "host": json.dumps(_HOST)})
    command = [tools.program("chromium"), "--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={folder}"]
    command += _OFFLINE + ["--no-sandbox"] * (os.geteuid() == 0)
    return subprocess.run([*command, *options, page.as_uri()], capture_output=True, text=True, timeout=60, check=True)


def draw(folder, cards, width):
    """For each card: its visible text, and how many parse faults, clipped elements and links it has."""
    dom = _chromium(folder, cards, width, "--dump-dom").stdout
    return json.loads(html.unescape(re.search(r'data-results="([^"]*)"', dom)[1]))


def screenshot(folder, cards, width, file, size):
    options = [f"--screenshot={file}", f"--window-size={size}", "--force-device-scale-factor=2", "--hide-scrollbars"]
    _chromium(folder, cards, width, *options)


@asynccontextmanager
async def chromium():
    """Playwright's browser, which can reach only this machine."""
    program = tools.program("chromium")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser,
    ):
        yield browser
