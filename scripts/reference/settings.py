"""The settings, each with its default and the docstring that follows it in `Settings`."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise

from zajil.infra.settings import Settings

# These are tables of zajil.toml, with pages of their own.
_TABLES = ("portal", "staff", "consumers")


def rows() -> Iterator[tuple[str, str, str]]:
    [declared] = ast.parse(inspect.getsource(Settings)).body
    docstrings = {
        field.target.id: " ".join(after.value.value.split())
        for field, after in pairwise(declared.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    for name, field in Settings.model_fields.items():
        if name not in _TABLES:
            assert name in docstrings, f"Give the setting {name} a docstring."
            default = str(field.default).lower() if isinstance(field.default, bool) else field.default
            yield f"`ZAJIL_{name.upper()}`", "" if default in (None, ()) else f"`{default}`", docstrings[name]
