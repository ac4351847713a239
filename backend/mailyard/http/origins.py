"""Each request starts as a visitor's, from its address and device. Its gate then says who it is."""

from litestar.connection import ASGIConnection
from litestar.types import ASGIApp, Receive, Scope, Send

from mailyard.accounts.audit.actors import VISITOR, acting
from mailyard.http.request import client_of

_MAX_USER_AGENT = 300


def with_origin(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        user_agent = next((value for name, value in scope["headers"] if name == b"user-agent"), b"")
        device = user_agent[:_MAX_USER_AGENT].decode("latin-1").replace("\0", "")
        with acting(VISITOR, client_of(ASGIConnection(scope)), device):
            await app(scope, receive, send)

    return serve
