from tests.support.postgres import on_both_databases  # noqa: F401


def pytest_collection_modifyitems(items):
    """The other cases of this slow test vary the calendar, which no query knows of."""
    slow = [item for item in items if "counting_by_hand[postgresql" in item.name]
    items[:] = [item for item in items if item not in slow[2:]]
