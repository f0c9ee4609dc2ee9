"""Play Stripe: python pay.py SOURCE_URL SIGNING_SECRET PAYMENT_ID ACCOUNT"""

import json
import sys
import time

import httpx
import stripe


def pay(source_url: str, signing_secret: str, payment_id: str, account: str) -> httpx.Response:
    now = int(time.time())
    intent = {"id": payment_id, "amount_received": 4200, "currency": "usd", "metadata": {"account": account}}
    event = {"id": f"evt_{payment_id}", "type": "payment_intent.succeeded", "created": now, "data": {"object": intent}}
    body = json.dumps(event)
    signature = stripe.WebhookSignature.generate_signature_header(body, signing_secret, now)
    return httpx.post(source_url, content=body, headers={"Stripe-Signature": signature}).raise_for_status()


if __name__ == "__main__":
    print("Zajil answered", pay(*sys.argv[1:]).status_code)
