"""Prepare a running Zajil and its database for the shop, once, and print the URL to give to Stripe.

python set_up.py SHOP_URL CUSTOMER_URL
"""

import os
import sys
from pathlib import Path

import psycopg

from zajil.client import Zajil

shop_url, customer_url = sys.argv[1:]

with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
    connection.execute(Path(__file__).with_name("schema.sql").read_bytes())

with Zajil() as zajil:
    # The shop's own account: what Stripe sends in comes out at the shop's endpoint.
    zajil.create_account("shop")
    source = zajil.create_source("shop", "stripe", {"secret": os.environ["STRIPE_SECRET"]})
    zajil.create_endpoint("shop", shop_url, event_types=["payment.succeeded"], secret=os.environ["SHOP_SECRET"])
    # A customer of the shop, who wants to hear of its orders.
    zajil.create_account("acme")
    zajil.create_endpoint("acme", customer_url, event_types=["order.*"], secret=os.environ["ACME_SECRET"])

print(source.url)
