"""ZAJIL_URL=... ZAJIL_KEY=... python publish.py"""

from typing import Literal, overload

from events import InvoicePaidData, InvoiceVoidedData

from zajil.client import Zajil

zajil = Zajil()


@overload
def publish(account: str, type: Literal["invoice.paid"], data: InvoicePaidData, key: str) -> str: ...
@overload
def publish(account: str, type: Literal["invoice.voided"], data: InvoiceVoidedData, key: str) -> str: ...
def publish(account: str, type: str, data: object, key: str) -> str:
    """The client retries under this key, so an event whose answer was lost is not published twice."""
    return zajil.publish(account, type, data, idempotency_key=key).id


# A key that names what happened also holds across a restart of this program.
paid: InvoicePaidData = {"invoice_id": "in_17", "total": {"amount": 4200, "currency": "SAR"}}
print(publish("acme", "invoice.paid", paid, "in_17-paid"))
