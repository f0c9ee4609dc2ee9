"""Endpoints: the list, each one's page, and the forms that change them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.clock import SECOND, to_datetime
from zajil.core.errors import Invalid
from zajil.core.roles import Right
from zajil.destinations.kinds import KINDS
from zajil.manage import lookups
from zajil.manage.access.audit import name_all
from zajil.manage.access.portal import A_DELIVERY, is_offered
from zajil.manage.accounts.service import get_account
from zajil.manage.deliveries import service as deliveries
from zajil.manage.deliveries.commands import DeliveryCommands
from zajil.manage.deliveries.models import BulkForm, DeliveryQuery
from zajil.manage.endpoints import service
from zajil.manage.endpoints.destinations import external_id
from zajil.manage.endpoints.models import Approval, CreatedEndpoint, Endpoint, EndpointChange
from zajil.manage.endpoints.recovery import count_dead_letters
from zajil.manage.endpoints.secrets import ReplacedSecret
from zajil.manage.endpoints.service import Endpoints, Precondition
from zajil.manage.endpoints.verification import Verification
from zajil.manage.event_types import adoption
from zajil.manage.event_types import service as event_types
from zajil.manage.sources.service import Sources
from zajil.web.console.forms import TypedForm
from zajil.web.console.pages import endpoint_form, subscriptions
from zajil.web.console.pages.destination_form import inputs_for
from zajil.web.console.routing import button, form_page, page
from zajil.web.console.snippets import LEASE_SECONDS, polling_commands, snippets
from zajil.web.console.visit import Visit

# The page asks every two seconds.
_MOST_DEAD_COUNTED = 1000


async def endpoint_in_path(visit: Visit, endpoints: Endpoints) -> Endpoint:
    endpoint = await visit.caller.read(endpoints.get, visit.path("id"))
    await visit.enter(endpoint.account_id)
    return endpoint


async def endpoint_to_change(visit: Visit, endpoints: Endpoints) -> Endpoint:
    """A form that could never be saved is refused before it is filled in."""
    scope = visit.actor.require(Right.MANAGE)
    endpoint = await endpoint_in_path(visit, endpoints)
    lookups.require_unreserved(scope, internal=endpoint.internal)
    return endpoint


async def may_handle(visit: Visit, endpoints: Endpoints, endpoint_id: str) -> bool:
    if not visit.may("MANAGE"):
        return False
    return service.may_handle(visit.actor, await visit.caller.read(endpoints.get, endpoint_id))


async def may_be_overlapping(visit: Visit, endpoints: Endpoints, endpoint_id: str) -> bool:
    """Whether a receiver may rightly still have an earlier secret. A plugin's key cannot find that out."""
    if not visit.may("READ"):
        return True
    return bool((await visit.caller.read(endpoints.get, endpoint_id)).previous_secrets_expire_at)


def show_new_secret(
    visit: Visit,
    endpoint: Endpoint,
    made: CreatedEndpoint | ReplacedSecret,
    change: Literal["created", "rotated", "revoked"],
) -> Response:
    """Not every profile has a secret to show. One may use the account's, or a key pair, or sign nothing."""
    visit.here, profile = f"/endpoints/{endpoint.id}", visit.site.profiles.get(endpoint.profile)
    if made.secret is None or made.public_key or (profile and profile.passes_through):
        return visit.redirect(visit.here, done="created" if change == "created" else "new_key")
    is_shown_once = not (profile and profile.reveals_secrets)
    return visit.render(
        "endpoints/secret_made.html", endpoint=endpoint, made=made, change=change, is_shown_once=is_shown_once
    )


async def save_endpoint(
    visit: Visit,
    endpoints: Endpoints,
    endpoint: Endpoint,
    changes: Mapping[str, Any],
    precondition: Precondition | None,
) -> Response:
    """Every form that edits an endpoint ends here."""
    if not changes:
        return visit.redirect(f"/endpoints/{endpoint.id}", done="unchanged")
    change = EndpointChange(**changes)
    await endpoints.before_change(visit.caller, endpoint.id, change)
    await visit.caller.change(endpoints.change, endpoint.id, change, precondition=precondition)
    return visit.redirect(f"/endpoints/{endpoint.id}", done="saved")


@dataclass(frozen=True)
class EndpointPages:
    endpoints: Endpoints
    sources: Sources
    delivery_commands: DeliveryCommands
    verification: Verification

    def routes(self) -> list[Route]:
        return [
            page("/accounts/{account}/endpoints", self.list_endpoints),
            form_page("/accounts/{account}/new-endpoint", self.create_endpoint),
            page("/endpoints/{id}", self.show_endpoint),
            form_page("/endpoints/{id}/edit", self.change_endpoint),
            button("/endpoints/{id}/switch", self.switch_endpoint),
            button("/endpoints/{id}/verify", self.verify_endpoint),
            button("/endpoints/{id}/approve", self.approve_endpoint),
            button("/endpoints/{id}/retry", self.retry_all),
            form_page("/endpoints/{id}/delete", self.delete_endpoint),
        ]

    async def list_endpoints(self, visit: Visit) -> Response:
        listed = await visit.caller.read(self.endpoints.list, visit.path("account"), visit.paging())
        account = await visit.caller.read(get_account, visit.path("account"))
        return visit.render("endpoints/list.html", endpoints=listed, limits=account.limits)

    async def show_endpoint(self, visit: Visit) -> Response:
        endpoint = await endpoint_in_path(visit, self.endpoints)
        query = DeliveryQuery(endpoint_id=endpoint.id, limit=5)
        recent = await visit.caller.read(deliveries.list_deliveries, endpoint.account_id, query)
        backlog = await visit.caller.read(deliveries.get_backlog, endpoint.id)
        dead = await visit.caller.read(count_dead_letters, endpoint.id, most=_MOST_DEAD_COUNTED + 1)
        profile = self.endpoints.profiles.get(endpoint.profile)
        commands = polling_commands(endpoint, self.endpoints.rules.public_url, is_branded=bool(visit.brand.name))
        inputs = []
        # The page must open even where this process lacks the kind's library.
        with suppress(Invalid):
            inputs = inputs_for(endpoint.kind, self.endpoints.rules)
        return visit.render(
            "endpoints/show.html",
            endpoint=endpoint,
            profile=profile,
            may_handle=service.may_handle(visit.actor, endpoint),
            snippets=snippets(profile) if profile and not endpoint.destination else {},
            polling=commands if endpoint.kind == "polling" else {},
            lease=LEASE_SECONDS * SECOND,
            names=await visit.caller.read(name_all, endpoint.source_ids) if visit.may("MANAGE") else {},
            inputs=inputs,
            recent=recent.data,
            backlog=backlog,
            standings=await visit.caller.read(adoption.standings, endpoint.event_versions),
            dead=min(dead, _MOST_DEAD_COUNTED),
            has_more_dead=dead > _MOST_DEAD_COUNTED,
            may_replay=is_offered(visit.portal, visit.actor, *A_DELIVERY),
            next_retry_at=backlog.next_retry_at and to_datetime(backlog.next_retry_at),
            watch=(recent, backlog, dead, endpoint),
        )

    async def create_endpoint(self, visit: Visit) -> Response:
        visit.actor.require(Right.MANAGE)
        form = endpoint_form.start_new(visit, self.endpoints.rules)
        if visit.is_post:
            with form.checking():
                wanted = endpoint_form.read_new(visit, self.endpoints.rules, form)
                await subscriptions.require_known_or_confirmed(visit, form, None)
                await self.endpoints.before_create(visit.caller, visit.path("account"), wanted)
                endpoint = await visit.caller.change(self.endpoints.create, visit.path("account"), wanted)
                return show_new_secret(visit, endpoint, endpoint, "created")
        return await self._show_form(visit, form, None)

    async def change_endpoint(self, visit: Visit) -> Response:
        endpoint = await endpoint_to_change(visit, self.endpoints)
        form = endpoint_form.start_edit(visit, self.endpoints.rules, endpoint)
        if visit.is_post:
            with form.checking():
                changes = endpoint_form.read_change(form, endpoint)
                if "event_types" in EndpointChange(**changes).model_fields_set:
                    await subscriptions.require_known_or_confirmed(visit, form, endpoint)

                def check(present: Endpoint) -> None:
                    form.require_no_clash(present)
                    endpoint_form.require_nothing_dropped(self.endpoints.rules, EndpointChange(**changes), present)

                return await save_endpoint(visit, self.endpoints, endpoint, changes, check)
        return await self._show_form(visit, form, endpoint)

    async def switch_endpoint(self, visit: Visit) -> Response:
        change = EndpointChange(enabled="enabled" in visit.posted)
        await self.endpoints.before_change(visit.caller, visit.path("id"), change)
        endpoint = await visit.caller.change(self.endpoints.change, visit.path("id"), change)
        done = "disabled" if not endpoint.enabled else "saved" if endpoint.awaiting_verification else "enabled"
        return visit.redirect(f"/endpoints/{endpoint.id}", done=done)

    async def verify_endpoint(self, visit: Visit) -> Response:
        result = await self.verification.challenge(visit.caller, visit.path("id"))
        if result.cause:
            return visit.redirect(f"/deliveries/{result.delivery_id}")
        return visit.redirect(f"/endpoints/{visit.path('id')}", done="echoed")

    async def approve_endpoint(self, visit: Visit) -> Response:
        id, form = visit.path("id"), Approval(url=visit.form().text("url"))
        await self.verification.before_approve(visit.caller, id)
        await visit.caller.change(self.verification.approve, id, form)
        return visit.redirect(f"/endpoints/{id}", done="saved")

    async def retry_all(self, visit: Visit) -> Response:
        endpoint = await endpoint_in_path(visit, self.endpoints)
        retried = await self.delivery_commands.apply_to_many(
            visit.caller, "retry", endpoint.account_id, BulkForm(endpoint_id=endpoint.id)
        )
        return visit.redirect(f"/endpoints/{endpoint.id}", done="retry_all", count=retried.count)

    async def delete_endpoint(self, visit: Visit) -> Response:
        endpoint = await endpoint_to_change(visit, self.endpoints)
        if visit.is_post:
            await visit.caller.change(self.endpoints.delete, endpoint.id)
            await self.endpoints.after_delete(visit.caller, endpoint.id)
            return visit.redirect(f"/accounts/{endpoint.account_id}/endpoints", done="deleted")
        return visit.render("endpoints/delete.html", endpoint=endpoint, form=visit.form())

    async def _show_form(self, visit: Visit, form: TypedForm, endpoint: Endpoint | None) -> Response:
        entries = await visit.read_all(event_types.list_event_types)
        catalogue = dict(sorted((entry.name, entry.description) for entry in entries))
        rules = self.endpoints.rules
        offered, kind = endpoint_form.offered(visit, rules, endpoint), endpoint_form.chosen_kind(visit, rules, endpoint)
        kinds, inputs = rules.kinds(in_portal=visit.is_customer), inputs_for(kind, rules)
        takes_a_role = any(each.name == "credentials.role_arn" for each in inputs)
        account_id = endpoint.account_id if endpoint else visit.path("account")
        its_sources = await visit.read_all(self.sources.page, account_id)
        if "sources" in visit.left_out:
            # Those that it has stay in the form, or a save would drop them.
            its_sources = [source for source in its_sources if endpoint and source.id in endpoint.source_ids]
        return visit.render(
            "endpoints/form.html",
            form=form,
            endpoint=endpoint,
            catalogue=catalogue,
            is_strict=self.endpoints.strict_event_types,
            private={entry.name for entry in entries if entry.private},
            offered=offered,
            kind=kind,
            kinds=kinds,
            queues={name: KINDS[name].title for name in kinds if name in KINDS},
            inputs=inputs,
            external_id=await visit.caller.read(external_id, account_id) if takes_a_role else None,
            sources=its_sources,
            profiles=endpoint_form.offered_profiles(visit, rules) if endpoint is None else {},
        )
