"""WEBHOOK_SECRET=... python django_app.py runserver"""

import os

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from zajil.verify import Receiver, SQLiteStore, Webhook

receiver = Receiver("standard", secrets=[os.environ["WEBHOOK_SECRET"]], store=SQLiteStore("seen.db"))


def handle(webhook: Webhook) -> None:
    print("handled", webhook.id)


@csrf_exempt  # The signature does this job.
@require_POST
def webhooks(request: HttpRequest) -> HttpResponse:
    reply = receiver.handle(request.body, request.headers, handle)
    return HttpResponse(reply.reason, status=reply.status)


urlpatterns = [path("webhooks", webhooks)]

if __name__ == "__main__":  # A project has settings and a manage.py of its own.
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1", "localhost"])
    execute_from_command_line()
