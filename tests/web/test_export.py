async def test_a_csv_that_is_read_in_parts_has_each_day_once(site, get, monkeypatch):
    await site.run("alice", "olvi-1", [0])
    await site.at("2027-01-27T12:00-06:00")
    monkeypatch.setattr("bot.web.dashboard.export._ROWS_AT_ONCE", 1)
    head, *rows = (await get(await site.link("admin", "usage.csv?from=2027-01-11&to=2027-01-25"))).words.splitlines()
    assert head.startswith("\ufeffdate,")
    assert [row.partition(",")[0] for row in rows] == [f"2027-01-{day}" for day in range(11, 26)]
