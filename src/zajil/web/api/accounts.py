"""Accounts, with their audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from zajil.manage.access import audit
from zajil.manage.access.models import AuditEntry, AuditQuery, WholeAuditQuery
from zajil.manage.accounts import service
from zajil.manage.accounts.models import Account, AccountChange, AccountQuery, NewAccount
from zajil.manage.accounts.service import Accounts
from zajil.manage.paging import Page
from zajil.web.api.context import RequestCaller


def router(accounts: Accounts) -> APIRouter:
    router = APIRouter(tags=["accounts"])

    @router.post("/accounts", status_code=201)
    async def create_account(caller: RequestCaller, form: NewAccount) -> Account:
        return await caller.change(accounts.create, form)

    @router.get("/accounts")
    async def list_accounts(caller: RequestCaller, query: Annotated[AccountQuery, Query()]) -> Page[Account]:
        return await caller.read(service.list_accounts, query)

    @router.get("/accounts/{account}")
    async def get_account(caller: RequestCaller, account: str) -> Account:
        return await caller.read(service.get_account, account)

    @router.patch("/accounts/{account}")
    async def change_account(caller: RequestCaller, account: str, form: AccountChange) -> Account:
        return await caller.change(service.change_account, account, form)

    @router.delete("/accounts/{account}", status_code=204)
    async def delete_account(caller: RequestCaller, account: str) -> None:
        """The account is gone at once. Everything that it held is then erased, but for an impersonal audit trail."""
        await accounts.delete(caller, account)

    @router.get("/accounts/{account}/audit")
    async def list_audit(
        caller: RequestCaller, account: str, query: Annotated[AuditQuery, Query()]
    ) -> Page[AuditEntry]:
        return await caller.read(audit.list_audit, account, query)

    @router.get("/audit")
    async def list_all_audit(caller: RequestCaller, query: Annotated[WholeAuditQuery, Query()]) -> Page[AuditEntry]:
        """Every account's entries, and those that belong to none. For the operator."""
        return await caller.read(audit.list_whole_audit, query)

    return router
