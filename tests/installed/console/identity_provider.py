"""An OpenID Connect provider on loopback, which takes a visitor's word for their address."""

import secrets
import time
from contextlib import asynccontextmanager

import jwt
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import rsa
from yarl import URL

FORM = '<form method="post"><label>Address <input name="email"></label><button>Continue</button></form>'


@asynccontextmanager
async def identity_provider():
    """Yield the issuer's URL."""
    key, claims_by_code, routes = rsa.generate_private_key(65537, 2048), {}, web.RouteTableDef()

    @routes.get("/.well-known/openid-configuration")
    async def describe(request):
        urls = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys", "issuer": ""}
        return web.json_response({name: issuer + path for name, path in urls.items()})

    @routes.get("/keys")
    async def list_keys(request):
        return web.json_response({"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True)]})

    @routes.get("/authorize")
    async def ask(request):
        return web.Response(text=FORM, content_type="text/html")

    @routes.post("/authorize")
    async def authorize(request):
        asked, email, code = request.query, (await request.post())["email"], secrets.token_hex()
        claims_by_code[code] = {"sub": email, "email": email, "email_verified": True, "aud": asked["client_id"]}
        raise web.HTTPSeeOther(URL(asked["redirect_uri"]).with_query(code=code, state=asked["state"]))

    @routes.post("/token")
    async def issue(request):
        claims = claims_by_code.pop((await request.post())["code"]) | {"iss": issuer, "exp": int(time.time()) + 3600}
        tokens = {"id_token": jwt.encode(claims, key, "RS256"), "access_token": secrets.token_hex()}
        return web.json_response(tokens | {"token_type": "Bearer", "expires_in": 3600})

    app = web.Application()
    app.add_routes(routes)
    async with TestServer(app, host="127.0.0.1") as server:
        issuer = f"http://127.0.0.1:{server.port}"
        yield issuer
