"""What must hold before Zajil starts. Each failure is a `ConfigError` of one line."""

from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from zajil.core.errors import ConfigError, Invalid
from zajil.core.profiles import Profiles
from zajil.db import installation, master_keys
from zajil.db.engines import schema
from zajil.destinations.kinds import KINDS, load
from zajil.infra.crypto import Vault, fingerprint
from zajil.infra.logs import log
from zajil.infra.settings import Settings, data_dir
from zajil.infra.settings.data_dir import Key
from zajil.manage.endpoints import queries as endpoints

_SHARE_THEM = (
    "Processes that share a database need the same ZAJIL_MASTER_KEY and ZAJIL_OPERATOR_KEY: set both in each, "
    "copying master.key and operator.key from the first one's data directory if it generated them."
)


def alone_with_generated_keys(settings: Settings) -> AbstractContextManager[object]:
    """Generated keys suit one process. On SQLite the database's own lock sees to that."""
    if not settings.on_postgres or (settings.master_key and settings.operator_key):
        return nullcontext()
    if not settings.dev and data_dir.master_key(settings).is_new and not data_dir.next_master_key(settings):
        raise ConfigError(
            "On PostgreSQL, set ZAJIL_MASTER_KEY: a generated key would be lost with this machine's disk, and every "
            "stored secret with it. For a new database, make one with: openssl rand -hex 32. For a database that is in "
            "use, give the contents of its master.key."
        )
    if settings.role != "all":
        raise ConfigError(f"ZAJIL_ROLE={settings.role} cannot use generated keys. {_SHARE_THEM}")
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(settings.data_dir / "keys.lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        raise ConfigError(f"Another Zajil is using the keys in {settings.data_dir}. {_SHARE_THEM}") from None
    except OSError as error:
        raise ConfigError(f"Cannot use {settings.data_dir}: {error.strerror}. Set ZAJIL_DATA_DIR.") from error


def check_keys(conn: Connection, settings: Settings, master: Key, operator: Key, vault: Vault) -> None:
    """A new database takes on these keys. Any other must have been written under one of the vault's."""
    operator_hash = fingerprint(operator.text)
    known = installation.get(conn)
    if known is None:
        # On disk before the commit, or a crash could leave a database whose key nobody has.
        master.save_if_new()
        installation.create(conn, key_check=vault.seal("zajil"), operator_key_hash=operator_hash)
    else:
        # A generated key is saved only for a new database, so no other may come to be written under it.
        if master.is_new or not (vault.key_id_of(known.key_check) or vault.key_id in master_keys.in_use(conn)):
            raise _wrong_master_key(settings, master)
        master_keys.require_held(conn, vault)
        if known.operator_key_hash != operator_hash:
            if settings.on_postgres and operator.file:
                raise ConfigError(f"This database is used with another operator key. {_SHARE_THEM}")
            installation.set_operator_key_hash(conn, operator_hash)
    operator.save_if_new()


def _wrong_master_key(settings: Settings, master: Key) -> ConfigError:
    if settings.on_postgres and master.file:
        return ConfigError(f"This database was written under another master key. {_SHARE_THEM}")
    if master.is_new:
        return ConfigError(f"The master key is missing. Restore {master.file}, or set ZAJIL_MASTER_KEY.")
    return ConfigError(
        f"The master key in {master.file or 'ZAJIL_MASTER_KEY'} is not the one that this database was written "
        "under. Use that one; to change it, run zajil rekey."
    )


def check_default_profile(settings: Settings, profiles: Profiles) -> None:
    """The default profile must be defined, and so must those that the portal offers."""
    named = {"ZAJIL_DEFAULT_PROFILE": [settings.default_profile], "portal.profiles": settings.portal.profiles or ()}
    for where, names in named.items():
        for name in names:
            if name not in profiles:
                raise ConfigError(f"{where}: There is no profile {name!r}. Use one of {', '.join(profiles)}.")


def check_kinds(settings: Settings) -> None:
    """What the operator has turned on must exist and be installed."""
    for kind in set(settings.portal.kinds) - {"http", "polling"}:
        if kind not in KINDS:
            raise ConfigError(f"portal.kinds: There is no kind {kind!r}. Use http, polling, {', '.join(KINDS)}.")
        try:
            load(kind)
        except Invalid as error:
            raise ConfigError(f"portal.kinds: {error.reason}") from None
    if settings.aws_sts_url and not find_spec("botocore"):
        raise ConfigError("ZAJIL_AWS_STS_URL needs the extra zajil[aws], which finds this server's own credentials.")


def check_profiles(conn: Connection, profiles: Profiles) -> None:
    """Every profile in use must be defined, and none may come to extend a built-in one by a clash of names."""
    known = installation.get(conn)
    renamed = (known.renamed_profiles if known else None) or {}
    for name in sorted(endpoints.profiles_in_use(conn)):
        if name not in profiles:
            # A newer release may have it built in, and that must not bar the way back.
            if schema.current_revision(conn) == schema.latest():
                raise _undefined_profile(name, renamed)
            log.warning("the deliveries of endpoints with an unknown profile will wait", profile=name)
            continue
        profile = profiles[name]
        while base := profile.extends:
            if base in renamed and profile.name != renamed[base]:
                raise ConfigError(
                    f"The profile {profile.name!r} extended your own {base!r}, and that name is now built in. "
                    f'Define yours as [profiles.{renamed[base]}] in zajil.toml, and set extends = "{renamed[base]}".'
                )
            profile = profiles[base]
    if renamed:
        installation.forget_renamed_profiles(conn)


def _undefined_profile(name: str, renamed: dict[str, str]) -> ConfigError:
    for old_name, new_name in renamed.items():
        if new_name == name:
            return ConfigError(
                f"Endpoints used your own profile {old_name!r}. That name is now built in, so they use {name!r}. "
                f"Define it as [profiles.{name}] in zajil.toml: as it was, or with only "
                f'extends = "{old_name}" to change them to the built-in one.'
            )
    return ConfigError(
        f"Endpoints use the profile {name!r}, which is no longer defined. Put [profiles.{name}] back in zajil.toml."
    )
