"""Every secret setting can come from a file, as people really save one."""

import json

import pytest

from zajil.core.errors import ConfigError
from zajil.engine.intake.consumers.settings import read_consumers
from zajil.infra.settings import load_settings
from zajil.infra.settings.model import SECRET_SETTINGS

A, B = "a" * 32, "ب" * 32
SECRETS = {
    "database_url": "postgresql://u:hidden@db/shop",
    "master_key": A,
    "other_master_keys": B,
    "operator_key": B,
    "proxy_url": "http://u:hidden@proxy:3128",
    "staff_secret": A,
    "smtp_url": "smtps://u:hidden@mail",
}


@pytest.mark.parametrize("saved_as", ["{}", "{}\n", "\ufeff {} \r\n\r\n"])
def test_a_file_gives_what_the_variable_would(tmp_path, saved_as):
    assert set(SECRETS) == set(SECRET_SETTINGS)
    for name, value in SECRETS.items():
        (tmp_path / name).write_bytes(saved_as.format(value).encode())
    (toml := tmp_path / "zajil.toml").write_text("".join(f"{name}_file = '{tmp_path / name}'\n" for name in SECRETS))

    def load(environ, file=tmp_path / "absent.toml"):
        return load_settings({"mail_from": "z@example.com"}, environ=environ, file=file)

    direct = load({f"ZAJIL_{name.upper()}": value for name, value in SECRETS.items()})
    assert load({f"ZAJIL_{name.upper()}_FILE": str(tmp_path / name) for name in SECRETS}) == load({}, toml) == direct
    assert direct.master_key == A
    declared = {"shop": {"kind": "postgres", "url": "${SHOP}"}}
    assert read_consumers(declared, {"SHOP_FILE": str(tmp_path / "database_url")})["shop"].url == direct.database_url


@pytest.mark.parametrize(
    ("content", "also", "words"),
    [
        (None, {}, "No such file"),
        (b" \n", {}, "is empty"),
        (b"hidden", {}, "32 characters"),
        (A.encode("utf-16"), {}, "not UTF-8"),
        (A.encode("utf-16-le"), {}, "not UTF-8"),
        (A.encode(), {"ZAJIL_MASTER_KEY": A}, "both set"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_by_its_variable_alone(tmp_path, content, also, words):
    if content is not None:
        (tmp_path / "hidden").write_bytes(content)
    with pytest.raises(ConfigError, match=f"ZAJIL_MASTER_KEY_FILE.*{words}") as refusal:
        load_settings(environ={"ZAJIL_MASTER_KEY_FILE": str(tmp_path / "hidden"), **also}, file=tmp_path / "none")
    assert "hidden" not in str(refusal.value)


def test_other_keys_are_listed_in_any_usual_way(tmp_path):
    def keys_in(text):
        (tmp_path / "keys").write_bytes(text.encode())
        environ = {"ZAJIL_OTHER_MASTER_KEYS_FILE": str(tmp_path / "keys")}
        return load_settings(environ=environ, file=tmp_path / "none").other_master_keys

    assert {keys_in(it) for it in (f"{A},{B}", f"{A}, {B},", f"{A}\r\n\r\n{B}\r\n", json.dumps([A, B]))} == {(A, B)}
    assert (keys_in(""), keys_in("[]"), keys_in(f'["{A},x"]')) == ((), (), (f"{A},x",))
    for wrong in (f"{A},x", f'["{A}', f'["{A}", 1]'):
        with pytest.raises(ConfigError, match="ZAJIL_OTHER_MASTER_KEYS_FILE") as refusal:
            keys_in(wrong)
        assert A not in str(refusal.value)
