"""Deadlines that share a timer are still reached, or called off, one by one."""

import asyncio

from zajil.destinations.http.deadlines import Deadlines


async def test_only_those_that_were_not_removed_expire():
    expired = asyncio.Queue()
    deadlines = Deadlines(expired.put_nowait)
    ticks = {name: deadlines.add(name, seconds) for name, seconds in {"a": 0, "b": 0, "c": 0.02, "d": 0.05}.items()}
    for name in "ac":
        deadlines.remove(name, ticks[name])

    assert [await expired.get(), await expired.get()] == ["b", "d"]
    assert expired.empty()


async def test_one_whose_time_has_already_passed_expires_too():
    expired = asyncio.Queue()
    deadlines = Deadlines(expired.put_nowait)
    for name in "ab":
        deadlines.add(name, -1)
        assert await expired.get() == name
