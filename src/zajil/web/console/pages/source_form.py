"""Between a source and the text of its form."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from zajil.manage.sources.models import NewSource, Source, SourceChange
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Adapter
from zajil.providers.generic_options import USED_BY, GenericOptions
from zajil.providers.guide import CredentialGuide, guide_to
from zajil.web.console.editing import PROSE, TEXT, TICK, WORDS, Edit, Kind, nested, read_all
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.mistakes import Mistake
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_, VERIFICATIONS

# A space may be part of these, as in "Bearer ".
_AS_TYPED = Kind(lambda form, name: form.typed(name) if form.text(name) else None)
_OPTIONS = {
    f"options.{name}": _AS_TYPED if name in ("prefix", "signed") else TEXT for name in GenericOptions.model_fields
}
_OVERLAP_ALONE = N_("An overlap goes with new credentials. To end earlier ones, use the page of the source.")


class CredentialField(NamedTuple):
    field: str
    name: str
    guide: CredentialGuide
    verify: str | None
    """The way of verifying that it belongs to, where an adapter has several."""


def credential_fields(adapter: Adapter) -> list[CredentialField]:
    return [
        CredentialField(f"{verify or 'credentials'}.{name}", name, guide, verify)
        for verify in (VERIFICATIONS if adapter.configurable else [None])
        for name, guide in guide_to(adapter.name, {"verify": verify}).credentials.items()
    ]


def read_new(visit: Visit, form: TypedForm, adapter: Adapter) -> NewSource:
    values = nested(read_all(form, _settings(visit, adapter) | {"id": TEXT}))
    options = _in_use(values.pop("options", {}))
    credentials = _all_or_none(form, adapter, options) or None
    return NewSource(adapter=adapter.name, options=options, credentials=credentials, **values)


def start_edit(visit: Visit, source: Source) -> Edit:
    return visit.edit(_settings(visit, ADAPTERS[source.adapter], is_shared=source.shared), source)


def read_change(form: Edit, source: Source) -> SourceChange:
    changes, adapter = nested(form.changes()), ADAPTERS[source.adapter]
    options = _in_use(source.options | changes.get("options", {}))
    if "options" in changes:
        changes["options"] = options
    if source.has_credentials:
        credentials = _credentials(form, adapter, options, may_be_blank=stored_credentials(source))
    else:
        credentials = _all_or_none(form, adapter, options)
    overlap = form.number("overlap_seconds")
    if credentials:
        changes |= given(credentials=credentials, overlap_seconds=overlap)
    elif overlap:
        raise Mistake(_OVERLAP_ALONE, field="overlap_seconds")
    return SourceChange(**changes)


def stored_credentials(source: Source | None) -> Collection[str]:
    """Return the names of those that a blank field keeps."""
    if source is None or not source.has_credentials:
        return ()
    return ADAPTERS[source.adapter].with_options(source.options).credential_names


def _all_or_none(form: TypedForm, adapter: Adapter, options: Mapping[str, Any]) -> dict[str, str]:
    """A source may wait for its credentials, since some providers give them only once the URL answers."""
    names = [each.name for each in credential_fields(adapter)]
    return _credentials(form, adapter, options, may_be_blank=names) and _credentials(
        form, adapter, options, may_be_blank=()
    )


def _credentials(
    form: TypedForm, adapter: Adapter, options: Mapping[str, Any], *, may_be_blank: Collection[str]
) -> dict[str, str]:
    typed = {}
    for field, name, _, verify in credential_fields(adapter):
        if verify != options.get("verify"):
            continue
        if text := form.text(field):
            typed[name] = text
        elif name not in may_be_blank:
            raise Mistake(N_("Fill this in."), field=field)
    return typed


def _settings(visit: Visit, adapter: Adapter, *, is_shared: bool = False) -> dict[str, Kind]:
    kinds = {"name": PROSE, "allowed_source_ips": WORDS, "tags_from": WORDS} | (
        {"default": TICK} if visit.may("OPERATE") else {}
    )
    if visit.may("OPERATE") and adapter.can_be_shared and not is_shared:
        kinds["shared"] = TICK
    return kinds | (_OPTIONS if adapter.configurable else {})


def _in_use(options: Mapping[str, Any]) -> dict[str, Any]:
    """The form hides the options of the other ways of verifying, and still sends them."""
    verify = options.get("verify")
    return given(**{name: value for name, value in options.items() if verify in USED_BY.get(name, [verify])})
