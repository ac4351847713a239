"""The routes under /v1 that take a mailbox's token, and those that give one."""

from litestar import Router

from mailyard.http.mail_api import (
    app_passwords,
    devices,
    filing,
    folders,
    messages,
    moving,
    sessions,
    sync,
    tokens,
    writing,
)
from mailyard.http.mail_api.request import MailApiRequest
from mailyard.http.rest.gate import api_router

ROUTES = [
    *sync.ROUTES,
    *folders.ROUTES,
    *messages.ROUTES,
    *filing.ROUTES,
    *writing.ROUTES,
    *devices.ROUTES,
    *app_passwords.ROUTES,
    *sessions.ROUTES,
    *moving.ROUTES,
]
SOCKET = sync.changes


def routers() -> list[Router]:
    return [
        api_router(tokens.ROUTES, tokens.FormRequest, tokens.MAX_FORM),
        api_router(ROUTES, MailApiRequest),
    ]
