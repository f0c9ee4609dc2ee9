"""Few changes to the bytes of JSON leave it valid, so this changes one of its values."""

import json

VALUES = [None, True, 0, -1, 1.5, 10**30, "", " ", "a", "#", "\0", "\ud83d", [], [None], [[]], {}, {"a": {}}]


def change_one_value(value, chance, others=()):
    """Return a copy in which one value is an awkward one, one of `others`, or another part of the whole."""
    whole = [json.loads(json.dumps(value))]
    places = [(whole, 0)]
    for around, step in places:
        if isinstance(inner := around[step], dict | list):
            places += [(inner, at) for at in (inner if isinstance(inner, dict) else range(len(inner)))]
    (around, step), (source, at) = chance.choices(places, k=2)
    around[step] = json.loads(json.dumps(chance.choice([source[at], chance.choice([*VALUES, *others])])))
    return whole[0]
