"""The dashboard in Chromium. The page's own clock is moved, so nothing waits for its timers."""

import pytest
from playwright.async_api import expect

from bot.cli.simulation import Hardware
from bot.core.model import Person
from tests.support import browser
from tests.support.pages import busy_thursday
from tests.support.pages import site as open_site

PAGES = ("now", "week", "week?day=2027-01-14", "history")
HTML = "<img src=x onerror=alert(1)></svg><script>alert(2)</script>"


@pytest.fixture
async def tab():
    async with browser.chromium() as chromium:
        tab = await chromium.new_page(viewport=browser.PHONE)
        await tab.clock.install()
        yield tab


async def next_refresh(tab):
    await tab.clock.run_for(3000)


async def test_now_updates_in_place(tmp_path, tab):
    async with open_site(tmp_path, hardware={f"gpu-{number}": Hardware() for number in range(1, 13)}) as site:
        await tab.goto(await site.link("alice"))
        await tab.get_by_label("Node", exact=True).fill("half typ")
        await tab.evaluate("scrollTo(0, 400)")
        await site.run("bob", "gpu-1", [7], mib=10240)
        await site.says("carol", "/reserve 1 gpu 1h gpu-3 at 3pm")
        await next_refresh(tab)
        await expect(tab.locator(".tile").nth(7)).to_contain_text("bob")
        await expect(tab.locator(".tile").nth(7)).to_contain_text("10/40 GiB")
        assert await tab.evaluate("[scrollY, document.activeElement.value]") == [400, "half typ"]
        assert "R1 carol" in await tab.inner_text("main")


async def test_now_says_when_it_has_lost_the_bot_and_recovers(site, tab):
    await tab.goto(await site.link("alice"))
    await tab.route("**/now", lambda route: route.fulfill(status=502, body="Bad Gateway"), times=1)
    await next_refresh(tab)
    await expect(tab.get_by_role("alert")).to_contain_text("can't reach the bot")
    await expect(tab.get_by_role("alert")).to_contain_text("Mon 09:00:00 CST")
    await next_refresh(tab)
    await expect(tab.locator("#trouble")).to_be_empty()


async def test_an_open_page_lets_the_server_stop_and_notices(tmp_path, tab):
    async with open_site(tmp_path) as site:
        await tab.goto(await site.link("alice"))
    await next_refresh(tab)
    await expect(tab.get_by_role("alert")).to_contain_text("can't reach the bot")


async def test_an_altered_or_expired_link_says_how_to_get_another(site, tab):
    url = await site.link("alice")
    await tab.goto(url.replace("/dashboard/", "/dashboard/x"))
    refusal = await tab.inner_text("body")
    assert "Send /dashboard" in refusal
    await tab.goto(url)
    await site.at("21:00")
    await next_refresh(tab)
    await expect(tab.get_by_role("alert")).to_contain_text("expired. Send /dashboard")
    await tab.reload()
    assert await tab.inner_text("body") == refusal


async def test_html_stays_text_and_pages_fit_a_phone_and_ask_for_nothing_else(tmp_path, tab):
    asked, complaints = [], []
    tab.on("request", lambda request: asked.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    async with busy_thursday(tmp_path) as site:
        await site.sandbox.join([Person("bob", f"<b>{'Bob' * 30}{HTML}", "")])
        await site.says("carol", f'/reserve 1 gpu 1h olvi-2 now for "{HTML}"')
        urls = [await site.link("admin", page) for page in PAGES]
        for url in urls:
            await tab.goto(url)
            await tab.evaluate("document.querySelectorAll('details').forEach(list => list.open = true)")
            text = await tab.inner_text("main")
            assert f"Bob{HTML}" in text
            assert (HTML in text.replace(f"Bob{HTML}", "")) == ("history" not in url)
            assert await tab.locator("main img, main script").count() == 0
            assert await tab.evaluate("document.documentElement.scrollWidth") == browser.PHONE["width"]
    assert (set(asked), complaints) == (set(urls), [])


async def test_the_keyboard_reaches_the_pages_their_dates_and_the_csv(site, tab):
    async def tab_to(name):
        for _ in range(30):
            await tab.keyboard.press("Tab")
            if name == await tab.evaluate("document.activeElement.ariaLabel || document.activeElement.textContent"):
                assert await tab.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
                return
        pytest.fail(f"Tab never reaches {name}")

    await tab.goto(await site.link("alice"))
    for name, heading in [
        ("The week", "Mon 11 Jan – Sun 17 Jan 2027"),
        ("Next week", "Mon 18 Jan – Sun 24 Jan 2027"),
        ("Tuesday 19 January", "Tue 19 Jan 2027"),
        ("History", "13 Dec 2026 – 11 Jan 2027"),
        ("7 days", "5 Jan – 11 Jan 2027"),
    ]:
        await tab_to(name)
        await tab.keyboard.press("Enter")
        await expect(tab.locator("h1")).to_have_text(heading)
    await tab_to("Download CSV")
    async with tab.expect_download() as download:
        await tab.keyboard.press("Enter")
    assert (await download.value).suggested_filename == "gpu-usage-2027-01-05-to-2027-01-11.csv"
