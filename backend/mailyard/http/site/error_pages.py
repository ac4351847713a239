"""A failure, as a page."""

from litestar import MediaType

from mailyard.http.failures import Failure
from mailyard.http.site.request import Html, PageRequest

_HEADINGS = {
    402: "That is over the workspace's limit",
    403: "That did not go through",
    404: "Page not found",
    410: "This link no longer works",
    413: "That is too large",
    429: "Too many attempts",
    500: "Something went wrong",
    503: "Mailyard is briefly unavailable",
}


def error_page(request: PageRequest, failure: Failure) -> Html:
    if request.htmx:  # app.js shows plain text as a toast, and leaves the page as it is.
        cause = failure.faults[0].detail if len(failure.faults) == 1 else failure.detail
        response = Html(cause, media_type=MediaType.TEXT)
    else:
        heading = _HEADINGS.get(failure.status, "That did not work")
        in_dashboard = request.signed_in is not None and "visitor" not in request.state
        home = "/mail" if request.scope["path"].startswith("/mail/") else "/"
        response = request.render(
            "error.html", failure=failure, heading=heading, in_dashboard=in_dashboard, home=home
        )
    response.status_code = failure.status
    response.headers.update(failure.headers)
    return response
