"""Tags that are taken from an event's data, by the paths in `tags_from`. No value ever refuses an event."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from zajil.core.filters import FEWEST_STEPS, FilterFailed, Subject
from zajil.core.filters.paths import Path
from zajil.core.filters.subject import number
from zajil.core.validation import PATH_PATTERN

TagsFrom = Annotated[list[Annotated[str, Field(pattern=PATH_PATTERN)]], Field(max_length=10)]

INCOMPLETE = "zajil.tags_incomplete"
"""The tag of an event whose values could not all become tags. Erasing by tag reads the data of each such event."""
MOST_TAGS = 100

_TAG = re.compile(r"[^\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,255}")
_LONGEST_WHOLE_NUMBER = 100
_path = lru_cache(maxsize=1024)(Path)


def tags_in(data: bytes, paths: Sequence[str]) -> list[str]:
    subject, tags = Subject(type="", data=data), dict[str, None]()
    subject.begin(FEWEST_STEPS)
    try:
        for value in _values(subject, paths, within_objects=False):
            if type(value) is str and _TAG.fullmatch(value) and (len(tags) < MOST_TAGS or value in tags):
                tags[value] = None
            else:
                tags[INCOMPLETE] = None
    except FilterFailed:
        tags[INCOMPLETE] = None
    return list(tags)


def mentions(data: bytes, paths: Sequence[str], tag: str) -> bool:
    """Whether a path leads to the tag, or to an object that holds it. Data that cannot be read is searched as text."""
    subject = Subject(type="", data=data)
    subject.begin(subject.allowance)
    try:
        return any(value == tag for value in _values(subject, paths, within_objects=True))
    except FilterFailed:
        return stands_in(data.decode(errors="replace"), tag)


def stands_in(text: str, tag: str) -> bool:
    """Whether the tag is a whole value in text that may not be JSON, such as `customer-7` or `{customer-7,vip}`."""
    spellings = "|".join(re.escape(each) for each in (tag, json.dumps(tag)[1:-1]))
    return re.search(rf"""(^|[\s,'"\[{{]|":)({spellings})($|[\s,'"\]}}])""", text) is not None


def _values(subject: Subject, paths: Sequence[str], *, within_objects: bool) -> Iterator[str | dict[str, Any]]:
    """Null, true, false and blank text name nobody, and are left out."""
    event, found = {"data": subject.read("data")}, list[Any]()

    def collect(value: Any, _: Subject) -> bool:
        found.append(value)
        return False

    for path in paths:
        _path(path).any_value(event, collect, subject)
    found.reverse()
    while found:
        subject.spend(1)
        value = found.pop()
        if type(value) is list:
            found += reversed(value)
        elif type(value) is dict:
            if within_objects:
                found += value.values()
            elif value:
                yield value
        elif type(value) is bytes:
            yield _digits(value.decode())
        elif type(value) is str and (text := value.strip()):
            yield text


def _digits(written: str) -> str:
    """17, 17.0 and 1.7e1 are one customer."""
    value = number(written)
    is_whole = abs(value.adjusted()) < _LONGEST_WHOLE_NUMBER and value == value.to_integral_value()
    return str(int(value)) if is_whole else written
