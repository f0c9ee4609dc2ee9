"""What customers see of the console, under `[portal]` in `zajil.toml`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias
from xml.parsers import expat

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator

from zajil.core.validation import ONE_LINE_PATTERN

Section: TypeAlias = Literal[
    "overview",
    "endpoints",
    "events",
    "log",
    "dead_letters",
    "sources",
    "automation",
    "catalogue",
    "keys",
    "portal_links",
    "usage",
    "audit",
    "settings",
]

MAX_LOGO_BYTES = 2**19

_RASTER_TYPES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"RIFF....WEBP": "image/webp",
}
# No more than a host-source of Content Security Policy, so that an entry cannot add a directive.
_ORIGIN = re.compile(r"https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:(?P<port>[0-9]{1,5}))?")


class Logo(NamedTuple):
    content: bytes
    media_type: str


def _read_logo(given: Any) -> Logo:
    if not isinstance(given, str | Path):
        raise ValueError("Give the path of an SVG, PNG, JPEG or WebP file")
    try:
        path = Path(given).expanduser()
        if not path.is_file():
            raise ValueError(f"There is no file at {path.absolute()}")
        with path.open("rb") as file:
            content = file.read(MAX_LOGO_BYTES + 1)
    except (OSError, RuntimeError) as error:
        raise ValueError(f"Cannot read {given}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_LOGO_BYTES:
        raise ValueError(f"{given} is over {MAX_LOGO_BYTES // 1024} KiB. Use a smaller picture")
    for start, media_type in _RASTER_TYPES.items():
        if re.match(start, content, re.DOTALL):
            return Logo(content, media_type)
    if not _is_svg(content):
        raise ValueError(f"{given} is not PNG, JPEG, WebP, or well-formed SVG with its xmlns")
    return Logo(content, "image/svg+xml")


def _is_svg(content: bytes) -> bool:
    """Whether a browser would draw it. What keeps its scripts from running is the way in which it is served."""
    elements: list[str] = []
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = lambda name, _: elements.append(name)
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError):
        return False
    return elements[0] == "http://www.w3.org/2000/svg svg"


def _colour(text: str) -> str:
    if not re.fullmatch(r"#([0-9a-f]{3}){1,2}", text := text.lower()):
        raise ValueError('Write it in hexadecimal, like "#5b21b6"')
    return text if len(text) == 7 else "#" + "".join(digit * 2 for digit in text[1:])


def _origin(text: str) -> str:
    found = _ORIGIN.fullmatch(origin := text.lower().removesuffix("/"))
    if not found or not 0 < int(found["port"] or 1) < 2**16:
        raise ValueError(f"{text!r} is not an origin. Give a scheme and a host, in ASCII, like https://app.example.com")
    return origin


class Portal(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    name: str | None = Field(default=None, min_length=1, max_length=60, pattern=ONE_LINE_PATTERN)
    logo: Annotated[Logo, PlainValidator(_read_logo)] | None = Field(default=None, repr=False)
    colour: Annotated[str, AfterValidator(_colour)] | None = None
    mail_link: str | None = Field(default=None, pattern=r"^https?://\S+$")
    frame_ancestors: tuple[Annotated[str, AfterValidator(_origin)], ...] = Field(default=(), max_length=50)
    sections: Annotated[tuple[Section, ...], Field(min_length=1)] | None = None
    profiles: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    kinds: Annotated[tuple[str, ...], Field(min_length=1)] = ("http", "polling")
