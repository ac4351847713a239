"""An OpenID provider on loopback. Authlib's server does the protocol, and this file is its storage."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

import flask
import httpx
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, ClientMixin
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oidc.core import AuthorizationCodeMixin, AuthorizationSessionMixin, OpenIDCode, UserInfo
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server

CLIENT_ID = "mailyard"
SECRET = "a secret: with +, % and / in it, and long enough"


@dataclass
class _Client(ClientMixin):
    redirect_uri: str
    method: str
    client_id = CLIENT_ID

    def get_client_id(self):
        return CLIENT_ID

    def get_allowed_scope(self, scope):
        return scope

    def check_redirect_uri(self, redirect_uri):
        return redirect_uri == self.redirect_uri

    def check_client_secret(self, client_secret):
        return client_secret == SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == self.method

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return grant_type == "authorization_code"


class _Code(AuthorizationCodeMixin):
    def __init__(self, code, request):
        self.code, self.user, self.asked = code, request.user, dict(request.payload.data)
        self.code_challenge = self.asked["code_challenge"]
        self.code_challenge_method = self.asked["code_challenge_method"]

    def get_redirect_uri(self):
        return self.asked["redirect_uri"]

    def get_scope(self):
        return self.asked["scope"]

    def get_nonce(self):
        return self.asked["nonce"]

    def get_auth_time(self):
        return None


class _Session(AuthorizationSessionMixin):
    def get_user(self):
        return flask.g.provider.person


class _Grant(AuthorizationCodeGrant):
    def save_authorization_code(self, code, request):
        flask.g.provider.codes[code] = _Code(code, request)

    def query_authorization_code(self, code, client):
        return flask.g.provider.codes.get(code)

    def delete_authorization_code(self, authorization_code):
        del flask.g.provider.codes[authorization_code.code]

    def authenticate_user(self, authorization_code):
        return authorization_code.user


class _OpenId(OpenIDCode):
    def exists_nonce(self, nonce, request):
        return False

    def get_client_claims(self, client):
        return {"iss": flask.g.provider.issuer, "aud": [CLIENT_ID]}

    def generate_user_info(self, user, scope, claims=None):
        return UserInfo(user).filter(scope)


class OpenIdProvider:
    """It approves whoever `person` is. `edit` maps a path to a function that changes its JSON in place."""

    def __init__(self):
        self.person, self.codes, self.edit, self.calls, self._holders = None, {}, {}, [], {}
        self.rotate_key()
        app = flask.Flask(__name__)
        self._oauth = AuthorizationServer(
            app, lambda name: self._clients.get(name), self._save_token, lambda: self.key
        )
        self._oauth.register_grant(_Grant, [_OpenId(require_nonce=True), CodeChallenge()])
        app.before_request(self._note)
        app.after_request(self._edited)
        app.get("/.well-known/openid-configuration")(self._metadata)
        app.get("/authorize")(self._authorize)
        app.post("/token", endpoint="token")(lambda: self._oauth.create_token_response())
        app.get("/jwks")(self.public_keys)
        app.get("/userinfo")(self._userinfo)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.issuer = f"http://127.0.0.1:{self.server.server_port}"
        self.http = httpx.Client(trust_env=False)

    def register(self, public_url, method="client_secret_basic"):
        """Gives Mailyard's settings."""
        self._clients = {CLIENT_ID: _Client(f"{public_url}/sign-on/callback", method)}
        return {"oidc_issuer": self.issuer, "oidc_client_id": CLIENT_ID, "oidc_client_secret": SECRET}

    def approve(self, url, subject, **claims):
        """Someone signs in at the provider. Gives the URL to which it sends them back."""
        self.person = {"sub": subject, **claims}
        return httpx.URL(self.http.get(url).headers["Location"])

    def rotate_key(self):
        self.key = RSAKey.generate_key(2048, auto_kid=True)

    def public_keys(self):
        return KeySet([self.key]).as_dict(private=False)

    def _metadata(self):
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "jwks_uri": f"{self.issuer}/jwks",
            "userinfo_endpoint": f"{self.issuer}/userinfo",
            "token_endpoint_auth_methods_supported": [self._clients[CLIENT_ID].method],
        }

    def _authorize(self):
        grant = self._oauth.get_consent_grant(session=_Session())
        return self._oauth.create_authorization_response(grant=grant, grant_user=self.person)

    def _save_token(self, token, request):
        self._holders[token["access_token"]] = request.user

    def _userinfo(self):
        return self._holders[flask.request.authorization.token]

    def _note(self):
        flask.g.provider = self
        self.calls.append(flask.request.path)

    def _edited(self, response):
        if response.status_code == 200 and (edit := self.edit.get(flask.request.path)):
            body = response.get_json()
            edit(body)
            response.set_data(flask.json.dumps(body))
        return response


@contextmanager
def running_provider():
    provider = OpenIdProvider()
    thread = threading.Thread(target=provider.server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield provider
    finally:
        provider.http.close()
        provider.server.shutdown()
        thread.join()
