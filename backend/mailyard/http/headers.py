"""Security headers. Every answer gets those that it has not set itself."""

from litestar.types import Message, Scope

PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Mail needs its inline styles and its images. `sandbox` also holds if the frame is opened as a page.
_MAIL_FRAME = (
    "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'unsafe-inline'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
MAIL_POLICY = f"{_MAIL_FRAME}; img-src data: http: https:; font-src data: https:"

OMITTED = ""
"""As a header's value, it keeps the default out too."""

_DEFAULTS = {
    b"content-security-policy": PAGE_POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"referrer-policy": b"same-origin",  # Sign-in and unsubscribe links hold tokens.
    b"cache-control": b"no-store",
}
_OVER_TLS = _DEFAULTS | {b"strict-transport-security": b"max-age=31536000"}


def strangers_mail_policy(public_url: str) -> str:
    """It loads only the images that we host, so its writer learns nothing of the reader."""
    return f"{_MAIL_FRAME}; img-src data: {public_url}/i/; font-src data:"


def received_mail_policy(*, remote_images: bool) -> str:
    """It keeps our origin, so that the page can measure it and hear its keys. It must never run a script."""
    images = "'self' data: http: https:" if remote_images else "'self' data:"
    return (
        "sandbox allow-same-origin allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
        f"style-src 'unsafe-inline'; img-src {images}; form-action 'none'; base-uri 'none'; "
        "frame-ancestors 'self'"
    )


def frame_headers(policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        "X-Frame-Options": "SAMEORIGIN",
        "Referrer-Policy": "no-referrer",
        "X-DNS-Prefetch-Control": "off",  # Looking up a link's host would tell its owner of the reading.
    }


async def add_security_headers(message: Message, scope: Scope) -> None:
    if message["type"] == "http.response.start":
        own = list(message["headers"])
        present, headers = {name.lower() for name, _ in own}, [header for header in own if header[1]]
        wanted = _OVER_TLS if scope["scheme"] == "https" else _DEFAULTS
        message["headers"] = headers + [header for header in wanted.items() if header[0] not in present]
