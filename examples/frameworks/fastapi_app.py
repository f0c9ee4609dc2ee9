"""WEBHOOK_SECRET=... uvicorn fastapi_app:app"""

import os

from fastapi import FastAPI, Request, Response

from zajil.verify import Receiver, SQLiteStore, Webhook

app = FastAPI()
receiver = Receiver("standard", secrets=[os.environ["WEBHOOK_SECRET"]], store=SQLiteStore("seen.db"))


async def handle(webhook: Webhook) -> None:
    print("handled", webhook.id)


@app.post("/webhooks")
async def webhooks(request: Request) -> Response:
    reply = await receiver.ahandle(await request.body(), request.headers, handle)
    return Response(reply.reason, reply.status)
