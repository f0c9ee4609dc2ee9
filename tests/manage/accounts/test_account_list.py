"""The list of accounts: health, trouble first, and search."""

from zajil.manage.accounts import queries

NAMES = {
    "cafe": "CAFÉ  Straße",
    "amal": "مُؤَسَّسَة الأمـــل ٢٤",
    "mustafa": "\u200fمصطفى للإلكترونيات",
    "percent": "100% Cotton_Co",
    "ru": "Ромашка",
    "Nameless-7": None,
}
FOUND = {
    "café strasse": ["cafe"],
    "cafe\u0301 S": ["cafe"],
    "موسسه الامل 24": ["amal"],
    "الأمل": ["amal"],
    "مصطفي للالكترون": ["mustafa"],
    "РОМАШ": ["ru"],
    "%": ["percent"],
    "_": ["percent"],
    " nameLESS ": ["Nameless-7"],
    "ل": ["mustafa", "amal"],
    "'": [],
}


async def ids(zajil, **query):
    found, cursor = [], {}
    while True:
        page = await zajil.get("/accounts", limit=1, **query, **cursor)
        found += [account["id"] for account in page["data"]]
        if not page["next_cursor"]:
            return found
        cursor = {"cursor": page["next_cursor"]}


async def test_an_account_is_found_by_part_of_its_name_however_that_is_written(start, monkeypatch):
    monkeypatch.setattr(queries, "_SEARCHED_AT_ONCE", 2)
    zajil = await start()
    for id, name in NAMES.items():
        await zajil.account(id, name=name)
    assert {search: await ids(zajil, search=search) for search in FOUND} == FOUND
    assert await ids(zajil, search="") == list(reversed(NAMES))

    own = await zajil.post("/keys", role="viewer", account_id="amal")
    assert await ids(zajil, search="ل", key=own["key"]) == ["amal"]
    await zajil.call("DELETE", "/accounts/amal")
    assert await ids(zajil, search="ل") == ["mustafa"]
    assert (await zajil.http.get("/accounts", params={"search": "a\0"})).json()["field"] == "search"


async def test_those_with_a_failing_or_disabled_endpoint_can_come_first(start, receiver):
    zajil = await start(
        toml='[profiles.p]\nextends = "standard"\nfailing_after_failures = 1\nfailing_after_seconds = 0'
    )
    statuses = {"down": 500, "fine": 200, "gone": 410, "paused": 500, "removed": 500}
    receiver.answer = lambda request: statuses[request.target.removeprefix("/hook/")]
    for id in statuses:
        await zajil.account(id)
        await zajil.endpoint(f"{receiver.url}/{id}", id, id=id, profile="p")
        await zajil.publish(account=id)
    await zajil.settle()
    await zajil.patch("/endpoints/paused", enabled=False)
    await zajil.call("DELETE", "/endpoints/removed")

    assert await ids(zajil) == list(reversed(statuses))
    assert await ids(zajil, trouble_first=True) == ["gone", "down", "removed", "paused", "fine"]
    assert await ids(zajil, trouble_first=True, search="n") == ["gone", "down", "fine"]
    listed = (await zajil.get("/accounts", trouble_first=True))["data"]
    assert [tuple(it["health"].values()) for it in listed] == [(0, 1, 0), (1, 0, 0), *[(0, 0, 0)] * 3]
    assert (await zajil.get("/accounts/down"))["health"] == {
        "failing_endpoints": 1,
        "disabled_endpoints": 0,
        "unverified_endpoints": 0,
    }
