"""App passwords. They are the user's own, whichever mailbox a request names."""

from dataclasses import asdict
from datetime import datetime

from litestar.params import FromPath, JSONBody
from pydantic import Field

from mailyard.http.mail_api.request import MailApiRequest
from mailyard.http.rest import Body, Collection, Out, Paged, delete, get, post


class AppPasswordIn(Body):
    name: str = Field(description="The device or the program that will use it.")


class AppPasswordOut(Out):
    id: str
    name: str
    created_at: datetime
    last_used_at: datetime | None = Field(description="Its last sign-in or refresh, to the minute.")


class NewAppPasswordOut(AppPasswordOut):
    password: str = Field(description="It is shown only here.")


@post("/app-passwords")
def create_app_password(request: MailApiRequest, data: JSONBody[AppPasswordIn]) -> NewAppPasswordOut:
    """For IMAP, POP3, submission and the token route. It takes no `Idempotency-Key`."""
    made, secret = request.yard.app_passwords.create(request.owner(), data.name)
    return NewAppPasswordOut(**asdict(made), password=secret)


@get("/app-passwords")
def list_app_passwords(request: MailApiRequest, paging: Paged) -> Collection[AppPasswordOut]:
    passwords = request.yard.app_passwords.all(request.owner())
    return Collection.page(paging.among(passwords, lambda one: one.id), AppPasswordOut.of)


@delete("/app-passwords/{app_password_id:str}")
def revoke_app_password(request: MailApiRequest, app_password_id: FromPath[str]) -> None:
    """With every session and token that it opened."""
    request.yard.app_passwords.revoke(request.owner(), app_password_id)


ROUTES = [create_app_password, list_app_passwords, revoke_app_password]
