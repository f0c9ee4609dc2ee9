"""WEBHOOK_SECRET=... flask --app flask_app run"""

import os

from flask import Flask, request

from zajil.verify import Receiver, SQLiteStore, Webhook

app = Flask(__name__)
receiver = Receiver("standard", secrets=[os.environ["WEBHOOK_SECRET"]], store=SQLiteStore("seen.db"))


def handle(webhook: Webhook) -> None:
    print("handled", webhook.id)


@app.post("/webhooks")
def webhooks() -> tuple[str, int]:
    reply = receiver.handle(request.get_data(), request.headers, handle)
    return reply.reason, reply.status
