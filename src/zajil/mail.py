"""Send mail through the operator's SMTP server."""

import asyncio
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from urllib.parse import unquote, urlsplit

from zajil.config import Settings
from zajil.domain.clock import Micros, to_datetime

# For the whole conversation. It ends before the mail is due again, and before its loop would count as stalled.
DEADLINE_SECONDS = 45

_DEFAULT_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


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


async def send(settings: Settings, message: EmailMessage) -> list[str]:
    """Return the recipients that the server refused. Raises `MailError` if it took the mail for none."""
    import aiosmtplib

    server = urlsplit(settings.smtp_url or "")
    # Loading certificates takes a tenth of a second, which deliveries should not wait for.
    tls_context = None if server.scheme == "smtp" else await asyncio.to_thread(settings.tls_context)
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            refused, _ = await aiosmtplib.send(
                message,
                hostname=server.hostname,
                port=server.port or _DEFAULT_PORTS[server.scheme],
                username=unquote(server.username or "") or None,
                password=unquote(server.password or ""),
                use_tls=server.scheme == "smtps",
                start_tls=server.scheme == "smtp+starttls",
                tls_context=tls_context,
            )
    except (aiosmtplib.SMTPException, OSError) as error:
        raise MailError(str(error) or f"No answer within {DEADLINE_SECONDS} s") from error
    return list(refused)
