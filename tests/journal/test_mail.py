"""Notices, and their mail through a real SMTP server."""

import asyncio
import re
import ssl
from string import Formatter
from urllib.parse import quote

import pytest
import trustme

from tests.manage.kit import DAY, HOUR, MINUTE, refusal
from tests.support.mailbox import SENDER, Mailbox
from zajil.infra.i18n import translations
from zajil.journal.notices import WORDINGS, word
from zajil.manage.accounts.service import list_notices
from zajil.manage.paging import PageQuery

ADMINS = ["ops@acme.example", "o'brien+hooks@acme.example"]
LOGIN = ("zajil@gateway.example", "p@ss:word/كلمة")
on_sqlite = pytest.mark.only_on("sqlite")


@pytest.fixture
async def mailbox():
    async with Mailbox() as box:
        yield box


@pytest.fixture
def tls(tmp_path):
    """A server's context, and the file of the authority that signed its certificate."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return context, tmp_path / "ca.pem"


async def after_a_revocation(start, settings, **account):
    zajil = await start(**settings)
    await zajil.account(**{"admin_emails": ADMINS, **account})
    await zajil.endpoint(
        "https://hooks.example/T1/path-as-credential", id="crm", profile="rolchat", secret="the-old-secret"
    )
    await zajil.post("/endpoints/crm/secret/revoke", secret="the-new-secret")
    return zajil


def logging_in(mailbox, user, password):
    credentials = f"//{quote(user, safe='')}:{quote(password, safe='')}@"
    return mailbox.settings | {"smtp_url": mailbox.settings["smtp_url"].replace("//", credentials)}


@on_sqlite
async def test_a_revocation_is_mailed_once_to_the_accounts_admins_and_holds_no_secret(start, mailbox):
    zajil = await after_a_revocation(start, mailbox.settings)
    await zajil.account("globex", admin_emails=["ops@globex.example"])
    await zajil.run_jobs()
    zajil.clock.advance(DAY)
    await zajil.run_jobs()

    [mail] = mailbox.mails
    assert (mail.sender, mail.recipients) == (SENDER, ADMINS)
    assert mail.message["Subject"] == "The secret of webhook endpoint crm was revoked"
    assert "operator revoked the secret of the endpoint crm at https://hooks.example" in mail.text
    assert not re.search("the-old-secret|the-new-secret|path-as-credential", f"{mail.message.items()} {mail.text}")


@on_sqlite
async def test_disabling_is_mailed_with_its_reason(start, mailbox, receiver):
    zajil = await start(**mailbox.settings)
    await zajil.account(admin_emails=ADMINS)
    await zajil.endpoint(receiver.url, id="crm")
    receiver.answer = 410
    await zajil.publish()
    await zajil.settle()
    await zajil.run_jobs()

    [mail] = mailbox.mails
    assert mail.message["Subject"] == "Webhook endpoint crm was disabled"
    assert "answered 410" in mail.text


@on_sqlite
@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
async def test_mail_goes_encrypted_and_logged_in(start, tls, scheme):
    async with Mailbox(scheme, tls=tls[0], login=LOGIN) as mailbox:
        zajil = await after_a_revocation(start, logging_in(mailbox, *LOGIN) | {"ca_file": tls[1]})
        await zajil.run_jobs()
    assert [mail.encrypted for mail in mailbox.mails] == [True]


@on_sqlite
@pytest.mark.parametrize("fault", ["wrong password", "unknown certificate", "no STARTTLS"])
async def test_mail_waits_rather_than_go_unprotected_and_the_log_holds_no_password(start, tls, fault, caplog, capfd):
    caplog.set_level("DEBUG", logger="zajil.server")
    password = "mistyped-password" if fault == "wrong password" else "right-password"
    offered = None if fault == "no STARTTLS" else tls[0]
    async with Mailbox("smtp+starttls", tls=offered, login=("zajil", "right-password")) as mailbox:
        trust = {} if fault == "unknown certificate" else {"ca_file": tls[1]}
        zajil = await after_a_revocation(start, logging_in(mailbox, "zajil", password) | trust)
        await zajil.run_jobs()

    assert mailbox.offered == []
    assert await zajil.sql("SELECT mail_attempts FROM notices WHERE mail_due_at IS NOT NULL") == [(1,)]
    assert caplog.text and password not in caplog.text
    assert password not in str(capfd.readouterr())


async def test_a_failed_mail_is_retried_across_a_restart_as_the_same_message(start, mailbox):
    mailbox.reply, settings = "451 Try later", mailbox.settings | {"public_url": "https://hooks.example"}
    zajil = await after_a_revocation(start, settings)
    for seconds, offers in [(0, 1), (2 * MINUTE - 1, 1), (1, 2), (4 * MINUTE - 1, 2), (1, 3)]:
        zajil.clock.advance(seconds)
        await zajil.run_jobs()
        assert len(mailbox.offered) == offers
    await zajil.stop()

    mailbox.reply = "250 OK"
    zajil = await start(**settings)
    zajil.clock.advance(HOUR)
    await zajil.run_jobs()
    assert len(mailbox.mails) == 1
    assert len({mail.raw for mail in mailbox.offered}) == 1


@on_sqlite
async def test_a_mail_server_that_hangs_up_blocks_nothing_and_is_given_up_on_after_a_week(start):
    calls = []
    async with await asyncio.start_server(lambda _, writer: calls.append(writer.close()), "127.0.0.1", 0) as server:
        url = f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        zajil = await after_a_revocation(start, {"smtp_url": url, "mail_from": SENDER})
        for seconds, tries in [(0, 1), (7 * DAY, 2), (HOUR, 2), (DAY, 2)]:
            zajil.clock.advance(seconds)
            await zajil.run_jobs()
            assert len(calls) == tries
    assert await zajil.sql("SELECT mail_due_at, mailed_at FROM notices") == [(None, None)]


@on_sqlite
async def test_only_the_recipient_that_was_turned_away_is_tried_again(start, mailbox):
    mailbox.refused = {ADMINS[1]: "450 Mailbox busy"}
    zajil = await after_a_revocation(start, mailbox.settings)
    await zajil.run_jobs()
    mailbox.refused = {}
    zajil.clock.advance(HOUR)
    await zajil.run_jobs()
    assert [mail.recipients for mail in mailbox.mails] == [ADMINS[:1], ADMINS[1:]]


@on_sqlite
@pytest.mark.parametrize(
    ("replies", "to_message", "reached"),
    [
        (("550 No such user", "550 No such user"), "250 OK", []),
        (("550 No such user", None), "250 OK", ADMINS[1:]),
        (("550 No such user", "450 Mailbox busy"), "250 OK", ADMINS[1:]),
        ((None, None), "554 Refused as spam", []),
        (("530 Authentication required", "530 Authentication required"), "250 OK", ADMINS),
    ],
)
async def test_a_permanent_refusal_is_not_retried(start, mailbox, replies, to_message, reached):
    mailbox.refused = {address: reply for address, reply in zip(ADMINS, replies, strict=True) if reply}
    mailbox.reply = to_message
    zajil = await after_a_revocation(start, mailbox.settings)
    await zajil.run_jobs()
    mailbox.refused, mailbox.reply = {}, "250 OK"
    zajil.clock.advance(HOUR)
    await zajil.run_jobs()

    assert [address for mail in mailbox.mails for address in mail.recipients] == reached
    [(due_at, mailed_at)] = await zajil.sql("SELECT mail_due_at, mailed_at FROM notices")
    assert (due_at, mailed_at is not None) == (None, bool(reached))


@pytest.mark.only_on("postgres")
async def test_two_workers_send_each_mail_once(start, mailbox):
    zajil = await after_a_revocation(start, mailbox.settings)
    for _ in range(5):
        await zajil.post("/endpoints/crm/secret/revoke")
    other = await start(**mailbox.settings)
    await asyncio.gather(zajil.run_jobs(), other.run_jobs())
    assert len(mailbox.mails) == len({mail.message["Message-ID"] for mail in mailbox.mails}) == 6


@on_sqlite
async def test_an_arabic_account_is_mailed_in_arabic(start, mailbox):
    sender = {"mail_from": f"بوابة زاجل <{SENDER}>"}
    zajil = await after_a_revocation(start, mailbox.settings | sender, locale="ar")
    await zajil.run_jobs()

    [mail] = mailbox.mails
    assert mail.raw.isascii() and mail.sender == SENDER
    assert mail.message["From"].addresses[0].display_name == "بوابة زاجل"
    assert mail.message["Subject"] == "أُبطِل سر نقطة النهاية \u2066crm\u2069"
    assert "راجع سجل التدقيق" in mail.text


def test_every_wording_is_translated_and_keeps_its_facts():
    def names(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    for kind, english in WORDINGS.items():
        for text in english:
            arabic = translations("ar", "notices").gettext(text)
            assert re.search("[ء-ي]", arabic) and names(arabic) == names(text), kind
        facts = dict.fromkeys(names(" ".join(english)), "{braces} %s")
        assert all("{braces} %s" in word(kind, facts, locale).body for locale in ("en", "ar"))


@on_sqlite
async def test_a_line_break_in_a_name_or_an_address_cannot_add_a_header(start, mailbox):
    zajil = await after_a_revocation(start, mailbox.settings, name="Bcc: other@evil.example")
    for line_break in ("\n", "\r", "\r\n", "\x0b", "\x85", "\u2028"):
        for fields in (
            {"name": f"Acme{line_break}Bcc: other@evil.example"},
            {"admin_emails": [f"ops@acme.example{line_break}Bcc: other@evil.example"]},
            {"admin_emails": [f"ops@acme.example{line_break}"]},
        ):
            assert refusal(await zajil.http.patch("/accounts/acme", json=fields))[0] == 422
    for address in ("ops@acme.example, other@evil.example", "=?utf-8?q?a=0ABcc:?=@acme.example", "Ops <a@b.example>"):
        response = await zajil.http.patch("/accounts/acme", json={"admin_emails": [address]})
        assert refusal(response) == (422, "invalid", "admin_emails[0]")

    await zajil.run_jobs()
    [mail] = mailbox.mails
    assert mail.recipients == ADMINS and b"evil" not in mail.raw.partition(b"\r\n\r\n")[0]
    assert b"\nBcc:" not in mail.raw


@on_sqlite
@pytest.mark.parametrize("missing", ["server", "address"])
async def test_a_notice_is_kept_when_there_is_no_way_to_mail_it(start, mailbox, missing):
    settings, admins = ({}, ADMINS) if missing == "server" else (mailbox.settings, [])
    zajil = await after_a_revocation(start, settings, admin_emails=admins)
    await zajil.run_jobs()

    [notice] = (
        await zajil.parts.transactions.caller(zajil.parts.keyring.operator).read(list_notices, "acme", PageQuery())
    ).data
    assert (notice.kind, notice.facts["endpoint_id"]) == ("secret.revoked", "crm")
    assert mailbox.offered == []
