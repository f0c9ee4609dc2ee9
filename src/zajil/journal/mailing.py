"""Mail the notices that are due. A temporary failure is retried, and no failure affects what caused the notice."""

from urllib.parse import quote

from sqlalchemy import Connection

from zajil.core.clock import DAY, HOUR, MINUTE, Clock, Micros
from zajil.db.engines.database import Database
from zajil.infra import mail
from zajil.infra.advice import CAUSES, explain_cause
from zajil.infra.i18n import renamed, translations
from zajil.infra.logs import log
from zajil.infra.settings import Settings
from zajil.infra.settings.portal import Portal
from zajil.journal import queries
from zajil.journal.notices import DETAILS, word
from zajil.journal.queries import NoticeToMail

MAILED_WITHIN: Micros = 7 * DAY

_FIRST_GAP: Micros = 2 * MINUTE
_LONGEST_GAP: Micros = HOUR


async def mail_next_notice(db: Database, settings: Settings, clock: Clock, public_url: str) -> bool:
    notice = await db.write(_take_next, now=clock.now())
    if notice is None:
        return False
    if clock.now() - notice.created_at > MAILED_WITHIN:
        log.error("mail given up", notice_id=notice.id)
        await db.write(queries.change_notice, notice.id, mail_due_at=None)
        return True

    subject, body = word(notice.kind, notice.facts, notice.locale)
    if notice.account_id:
        about = await db.read(queries.subject_of, notice.account_id, notice.facts.get("endpoint_id"))
        body += f"\n\n{_details(notice, about, settings.portal, public_url)}"
    message = mail.compose(
        id=notice.id,
        sender=settings.mail_from or "",
        recipients=notice.recipients,
        subject=subject,
        body=body,
        at=notice.created_at,
    )
    if notice.account_id:
        mail.add_brand(message, settings.portal, notice.locale)
    try:
        refused = await mail.send(settings, message)
    except mail.MailError as error:
        log.error("mail failed, and will be retried", notice_id=notice.id, error=str(error))
        return True
    to_retry = [address for address, code in refused.items() if not mail.is_permanent(code)]
    if refused:
        log.error("mail refused", notice_id=notice.id, replies=sorted(refused.values()), to_retry=len(to_retry))
    outcome: dict[str, object] = {"recipients": to_retry} if to_retry else {"mail_due_at": None}
    if refused.keys() != set(notice.recipients):
        outcome["mailed_at"] = clock.now()
    await db.write(queries.change_notice, notice.id, **outcome)
    return True


def _details(notice: NoticeToMail, about: queries.Subject, portal: Portal, public_url: str) -> str:
    locale, facts, account_id = notice.locale, notice.facts, notice.account_id or ""

    def typed(text: str) -> str:
        """A customer's text stays on its line, and keeps its own direction."""
        text = " ".join(text.split())
        return f"\u2068{text}\u2069" if locale == "ar" else text

    values = {"account": typed(f"{about.account_name} ({account_id})" if about.account_name else account_id)}
    if about.description:
        values["description"] = typed(about.description)
    if (cause := facts.get("cause")) in CAUSES:
        status_code = int(facts["status_code"]) if "status_code" in facts else None
        explained = explain_cause(facts["cause"], status_code, about.kind)
        title, advice = map(translations(locale, "console").gettext, explained)
        said = f"{title} ({status_code or cause}). {advice}"
        values["cause"] = renamed(said, portal.name, locale) if portal.name else said
    endpoint_id = facts.get("endpoint_id", "")
    if portal.mail_link:
        values["link"] = portal.mail_link.replace("{account}", quote(account_id)).replace(
            "{endpoint}", quote(endpoint_id)
        )
    else:
        values["link"] = (
            f"{public_url}/endpoints/{endpoint_id}" if endpoint_id else f"{public_url}/accounts/{account_id}"
        )
    return "\n".join(translations(locale, "notices").gettext(DETAILS[name]).format(it) for name, it in values.items())


def _take_next(conn: Connection, *, now: Micros) -> NoticeToMail | None:
    """Schedule the next try before making this one. That is both the retry and the lease against other workers."""
    notice = queries.lock_next_notice_to_mail(conn, now=now)
    if notice is not None:
        gap = min(_FIRST_GAP * 2 ** min(notice.mail_attempts, 10), _LONGEST_GAP)
        queries.change_notice(conn, notice.id, mail_due_at=now + gap, mail_attempts=notice.mail_attempts + 1)
    return notice
