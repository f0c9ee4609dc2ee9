"""What to tell someone whose JSON does not parse."""

_ADVICE_BY_CHARACTER = {
    **dict.fromkeys("/#", "Remove the comment: JSON has none."),
    **dict.fromkeys("'“”‘’", 'Use straight double quotes (").'),
    "`": "Remove the ``` lines.",
    "\xa0": "Replace the no-break space with an ordinary one.",
}


def advice_at(text: str, position: int) -> str:
    """Return the fix for a fault in JSON at this position, if it is one that people often make."""
    found = text[position : position + 1]
    if found and found in ",]}" and text[: position + (found == ",")].rstrip().endswith(","):
        return "Remove the spare comma."
    return _ADVICE_BY_CHARACTER.get(found, "")
