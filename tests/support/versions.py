"""An event type whose shape has changed twice."""

TYPE = "invoice.paid"
PATH = f"/event-types/{TYPE}"
HEADER = "webhook-event-version"
TO_FIRST = "function downgrade(data) { return {amount: data.total.amount, note: data.note} }"
TO_SECOND = "function downgrade({totals, note}) { return {total: totals[0], note} }"


def shaped(version, amount=5, **more):
    total = {"amount": amount, "currency": "SAR"}
    return [{"amount": amount}, {"total": total}, {"totals": [total]}][version - 1] | more


async def add_versions(zajil, newest=2, *, to_first=TO_FIRST):
    first = {"type": "object", "required": ["amount"], "properties": {"amount": {"type": "number"}}}
    await zajil.call("PUT", PATH, {"description": "Paid", "schema": first, "example": shaped(1)})
    for number, downgrade in list(enumerate((to_first, TO_SECOND), start=2))[: newest - 1]:
        version = {"schema": {"required": list(shaped(number))}, "example": shaped(number), "downgrade": downgrade}
        await zajil.call("PUT", f"{PATH}/versions/{number}", version)


def by_path(receiver):
    """Take the requests so far, and return the version and the data of each, by the last step of its path."""
    found = {}
    while receiver.requests:
        request = receiver.requests.pop(0)
        found.setdefault(request.target.rpartition("/")[2], []).append(
            (request.headers.get(HEADER), request.json["data"])
        )
    return found
