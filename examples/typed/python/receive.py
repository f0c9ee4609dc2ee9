"""WEBHOOK_SECRET=whsec_... flask --app receive run --port 8000"""

import json
import os

from events import InvoicePaid, InvoiceVoided
from flask import Flask, request

from zajil.verify import MemoryStore, Receiver, Webhook

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 8 * 1024 * 1024
receiver = Receiver("standard", secrets=[os.environ["WEBHOOK_SECRET"]], store=MemoryStore())


def handle(webhook: Webhook) -> None:
    """Any other type, such as a test's or one that is newer than this code, is accepted and ignored."""
    event: InvoicePaid | InvoiceVoided = json.loads(webhook.body)
    if event["type"] == "invoice.paid":
        total = event["data"]["total"]
        print(f"{event['data']['invoice_id']} paid {total['amount']} {total['currency']}", flush=True)
    elif event["type"] == "invoice.voided":
        print(f"{event['data']['invoice_id']} voided: {event['data'].get('reason') or 'no reason'}", flush=True)


@app.post("/")
def receive() -> tuple[str, int]:
    reply = receiver.handle(request.get_data(), dict(request.headers), handle)
    return reply.reason, reply.status
