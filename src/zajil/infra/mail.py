"""Send mail through the operator's SMTP server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.message import EmailMessage
from email.utils import format_datetime, formataddr, parseaddr
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from zajil.core import colours
from zajil.core.clock import Micros, to_datetime
from zajil.infra.i18n import Locale
from zajil.infra.settings import Settings
from zajil.infra.settings.portal import Portal

if TYPE_CHECKING:
    from aiosmtplib import SMTP

# For the whole conversation. It ends before the mail is due again, and before its loop would count as stalled.
DEADLINE_SECONDS = 45

_DEFAULT_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
# From RFC 4954.
_ASKS_FOR_LOGIN = (530, 534, 535, 538)

# It sets its own background, so that it can be read in a dark mail program too.
_PAGE = """<!doctype html>
<html lang="{locale}"><body>
<div dir="{direction}" style="max-width:560px;padding:20px 24px;border-top:4px solid {accent};background:#fff;
color:#16202a;font:15px/1.6 sans-serif">
<p style="color:{accent};font-size:20px;font-weight:bold">{logo}{name}</p>
{paragraphs}
</div>
</body></html>"""


class MailError(Exception):
    pass


def compose(*, id: str, sender: str, recipients: list[str], subject: str, body: str, at: Micros) -> EmailMessage:
    """`EmailMessage` refuses a line break in a header, so no value here can add one."""
    message = EmailMessage()
    message["From"] = sender
    message["To"] = ", ".join(recipients)
    message["Subject"] = subject
    message["Date"] = format_datetime(to_datetime(at))
    # The same on every try, so that a mailbox can drop a repeat.
    message["Message-ID"] = f"<{id}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body, cte="quoted-printable")
    return message


def add_brand(message: EmailMessage, portal: Portal, locale: Locale) -> None:
    """Make a message from `compose` come from the portal, and give it a version in the portal's look."""
    if not (portal.name or portal.colour or portal.logo):
        return
    name, text = portal.name or "", message.get_content()
    if name:
        message.replace_header("From", formataddr((name, parseaddr(message["From"])[1])))
        message.set_content(f"{text}\n-- \n{name}", cte="quoted-printable")
    # Mail programs draw no SVG, and not all draw WebP.
    logo = portal.logo if portal.logo and portal.logo.media_type in ("image/png", "image/jpeg") else None
    page = _PAGE.format(
        locale=locale,
        direction="rtl" if locale == "ar" else "ltr",
        accent=colours.on_light(portal.colour).accent if portal.colour else "#16202a",
        logo='<img src="cid:logo@portal" alt="" height="32" style="vertical-align:middle"> ' if logo else "",
        name=escape(name),
        paragraphs="".join(f"<p>{escape(part).replace(chr(10), '<br>')}</p>" for part in text.strip().split("\n\n")),
    )
    message.add_alternative(page, subtype="html", cte="quoted-printable")
    if logo:
        [*_, html] = message.iter_parts()
        html.add_related(logo.content, *logo.media_type.split("/"), cid="<logo@portal>", disposition="inline")


async def send(settings: Settings, message: EmailMessage) -> dict[str, int]:
    """Return the reply code for each recipient that the server refused.

    Raises `MailError` if the server could not be asked about them, as when it is down or refuses Zajil's login.
    """
    import aiosmtplib

    async with _connected(settings) as server:
        try:
            refused, _ = await server.send_message(message)
        except aiosmtplib.SMTPRecipientsRefused as error:
            return {refusal.recipient: refusal.code for refusal in error.recipients}
        except aiosmtplib.SMTPDataError as error:
            return {address.addr_spec: error.code for address in message["To"].addresses}
    return {address: reply.code for address, reply in refused.items()}


async def check_server(settings: Settings) -> None:
    """Connect and log in, and send nothing. Raises `MailError`."""
    async with _connected(settings) as server:
        await server.noop()


@asynccontextmanager
async def _connected(settings: Settings) -> AsyncIterator["SMTP"]:
    import aiosmtplib

    url = urlsplit(settings.smtp_url or "")
    # Loading certificates takes a tenth of a second, which deliveries should not wait for.
    tls_context = None if url.scheme == "smtp" else await asyncio.to_thread(settings.tls_context)
    server = aiosmtplib.SMTP(
        hostname=url.hostname,
        port=url.port or _DEFAULT_PORTS[url.scheme],
        username=unquote(url.username or "") or None,
        password=unquote(url.password or ""),
        use_tls=url.scheme == "smtps",
        start_tls=url.scheme == "smtp+starttls",
        tls_context=tls_context,
    )
    try:
        async with asyncio.timeout(DEADLINE_SECONDS), server:
            yield server
    except (aiosmtplib.SMTPException, OSError) as error:
        raise MailError(str(error) or f"No answer within {DEADLINE_SECONDS} s") from error


def is_permanent(code: int) -> bool:
    """A 5xx reply must not be retried, unless it asks for a login or for TLS, which the operator can mend."""
    return code >= 500 and code not in _ASKS_FOR_LOGIN
