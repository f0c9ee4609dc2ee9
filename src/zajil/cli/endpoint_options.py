"""`zajil endpoints create` and `change`, whose options are made from the models of an endpoint's settings."""

from collections.abc import Iterable
from dataclasses import dataclass, field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zajil.cli.connection import connect
from zajil.cli.endpoints import SHOWN_ONCE, Endpoint
from zajil.cli.options import Account, AsJson, NewSecret, given, listed, paired, with_option_sets
from zajil.cli.output import fail, show
from zajil.cli.user_files import read_json, read_object, read_text
from zajil.core.endpoint_settings import Credentials, FixedSettings, SendingLimits, Setting, Settings, settings_of

_TYPED_AS: dict[str, Any] = {"integer": int, "number": float, "flag": bool, "list": list[str], "mapping": list[str]}
_HOW_TO_TYPE = {
    "list": " Repeat for more.",
    "mapping": " Write each like 'Name: value', and repeat for more.",
    "object": " JSON, or a file of it; '' removes it.",
}
_OPTION_NAMES = {
    "event_types": "event_type",
    "event_versions": "event_version",
    "group_ids": "group",
    "source_ids": "source",
    "allowed_source_ips": "allow_ip",
    "headers": "header",
    "variables": "variable",
}
_FROM_A_FILE = {"transformation"}
# Their values are not all text, and a file keeps credentials out of a shell's history.
_AS_JSON = {"destination", "credentials"}
_ALL = [each._replace(type="object") if each.name in _AS_JSON else each for each in settings_of(Settings, Credentials)]
_CHANGEABLE = [each for each in _ALL if each.name not in FixedSettings.model_fields]


def _parameter(setting: Setting) -> str:
    return _OPTION_NAMES.get(setting.name, setting.name)


def _zero_unsets(setting: Setting) -> bool:
    return setting.name in SendingLimits.model_fields


def _option_set(name: str, settings: Iterable[Setting]) -> type:
    members = []
    for setting in settings:
        how = " 0 restores the default." if _zero_unsets(setting) else _HOW_TO_TYPE.get(setting.type, "")
        metavar = "JSON|FILE" if setting.type == "object" else None
        if setting.name in _FROM_A_FILE:
            metavar, how = "FILE", " '' removes it."
        described = typer.Option(help=setting.help + how, metavar=metavar)
        option = Annotated[_TYPED_AS.get(setting.type, str) | None, described]  # type: ignore[valid-type]
        members.append((_parameter(setting), option, field(default=None)))
    return make_dataclass(name, members)


if TYPE_CHECKING:
    NewOptions = object
    ChangeOptions = object
else:
    # The URL is an argument of `create`.
    NewOptions = _option_set("NewOptions", (setting for setting in _ALL if setting.name != "url"))
    ChangeOptions = _option_set("ChangeOptions", _CHANGEABLE)


@dataclass
class PemFiles:
    tls_ca: Annotated[str | None, typer.Option(metavar="FILE", help="A CA to trust for this endpoint, in PEM.")] = None
    tls_certificate: Annotated[str | None, typer.Option(metavar="FILE", help="A client certificate, in PEM.")] = None
    tls_key: Annotated[str | None, typer.Option(metavar="FILE", help="That certificate's key, in PEM.")] = None


def settings_in(options: object, pem_files: PemFiles) -> dict[str, Any]:
    """Return the settings whose options were given, as the API takes them."""
    typed = ((setting, getattr(options, _parameter(setting), None)) for setting in _ALL)
    settings = {setting.name: _read(setting, value) for setting, value in typed if value is not None}
    files = given(ca=pem_files.tls_ca, certificate=pem_files.tls_certificate, key=pem_files.tls_key)
    if files and "tls" in settings:
        fail("Give either --tls, or the files --tls-ca, --tls-certificate and --tls-key.")
    return settings | given(tls={part: read_text(f"--tls-{part}", file) for part, file in files.items()} or None)


def _read(setting: Setting, typed: Any) -> Any:
    option = "--" + _parameter(setting).replace("_", "-")
    match setting.name, setting.type:
        case "group_ids", _:
            # A group's id may hold commas.
            return list(filter(None, typed))
        case "filter", _:
            return read_json(option, typed) if typed else None
        case "uid", _:
            return typed or None
        case "kind", _:
            return typed.lower()
        case name, _ if name in _FROM_A_FILE:
            return read_text(option, typed) if typed else None
        case _, "list":
            return listed(typed)
        case _, "mapping":
            return paired(option, typed)
        case _, "object":
            return read_object(option, typed) if typed else None
        case _:
            return None if _zero_unsets(setting) and typed == 0 else typed


app = typer.Typer(rich_markup_mode=None)


@app.command()
@with_option_sets
def create(
    account: Account,
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="Where to send, for the kind http.")] = None,
    *,
    secret: NewSecret = None,
    id: Annotated[str | None, typer.Option(help="An id of your own, in place of a generated one.")] = None,
    options: NewOptions,
    pem_files: PemFiles,
    as_json: AsJson = False,
) -> None:
    """Create an endpoint, and print its secret this once."""
    with connect() as zajil:
        made = zajil.create_endpoint(account, url, **given(id=id, secret=secret), **settings_in(options, pem_files))
    if made.public_key:
        remark = "Its receiver checks signatures with the public key, which is no secret."
    elif made.secret is None:
        remark = f"The account's secret signs for it: zajil accounts show-automation-secret {account}"
    else:
        remark = "" if secret else SHOWN_ONCE
    show(made, as_json, only=("id", "url", "profile", "public_key" if made.public_key else "secret"), remark=remark)


@app.command()
@with_option_sets
def change(
    endpoint: Endpoint,
    *,
    options: ChangeOptions,
    pem_files: PemFiles,
    remove_basic_auth: Annotated[
        bool, typer.Option("--remove-basic-auth", help="Forget the user and password that came with its URL.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Change the settings that you give. A list is replaced whole, and '' empties it."""
    changes = settings_in(options, pem_files) | given(has_basic_auth=False if remove_basic_auth else None)
    with connect() as zajil:
        show(zajil.change_endpoint(endpoint, **changes), as_json)
