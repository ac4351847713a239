"""Secrets at rest, encrypted under the instance's secret key.

A column that holds one has a name that starts with `sealed`, which is how a rotation finds it.
"""

import base64
import secrets

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlalchemy import Column, Table, Text, select

from mailyard.errors import Misconfigured
from mailyard.stores.database import Database
from mailyard.stores.schema import Key, metadata
from mailyard.stores.secret_keys import SecretKeys

CHECK, ROTATING = "check", "rotating"
"""Rows that prove a key. During a rotation one is under each key, so nothing starts without both."""

instance_keys = Table(
    "instance_keys",
    metadata,
    Column("purpose", Key, primary_key=True),
    Column("sealed", Text, nullable=False),
)
PROOFS = select(instance_keys.c.sealed).where(instance_keys.c.purpose.in_([CHECK, ROTATING]))


class Keyhole:
    """Sealing and unsealing, with no store."""

    def __init__(self, keys: SecretKeys) -> None:
        self._current = _fernet(keys.current)
        self._any = MultiFernet([self._current, *([_fernet(keys.spare)] if keys.spare else [])])

    def seal(self, secret: bytes) -> str:
        return self._current.encrypt(secret).decode()

    def unseal(self, sealed: str) -> bytes:
        try:
            return self._any.decrypt(sealed)
        except InvalidToken:
            raise Misconfigured(
                "The secret key (MAILYARD_SECRET_KEY, or secret.key in the data folder) "
                "is not the one that this database was set up with."
            ) from None

    def is_current(self, sealed: str) -> bool:
        """Whether it opens without the spare key."""
        try:
            self._current.decrypt(sealed)
        except InvalidToken:
            return False
        return True


class Vault(Keyhole):
    def __init__(self, keys: SecretKeys, database: Database) -> None:
        super().__init__(keys)
        self._database = database
        self._keys: dict[str, bytes] = {}

    def key(self, purpose: str) -> bytes:
        """32 random bytes, made on first use. They are stored sealed, not derived, so that what they
        signed (links in mail already sent) stays valid under a new secret key."""
        if purpose not in self._keys:
            self.check()  # A host with a secret key of its own must not seal one that all will need.
            self._keys[purpose] = self.unseal(self._stored(purpose))
        return self._keys[purpose]

    def check(self) -> None:
        """Raise Misconfigured unless these keys open all that the database holds."""
        with self._database.read() as connection:
            proofs = connection.scalars(PROOFS).all()
        proof, *later = proofs or [self._stored(CHECK)]
        try:
            for one in (proof, *later):
                self.unseal(one)
        except Misconfigured:
            if later:
                raise Misconfigured(
                    "A rotation of the secret key is not finished. Set MAILYARD_SECRET_KEY to the new key "
                    "and MAILYARD_SPARE_SECRET_KEY to the old one, and run `mailyard secret-key rotate`."
                ) from None
            raise

    def _stored(self, purpose: str) -> str:
        fresh = self._database.insert(instance_keys).values(
            purpose=purpose, sealed=self.seal(secrets.token_bytes(32))
        )
        with self._database.write() as connection:
            connection.execute(fresh.on_conflict_do_nothing())
            sealed: str = connection.execute(
                select(instance_keys.c.sealed).filter_by(purpose=purpose)
            ).scalar_one()
            return sealed


def _fernet(secret_key: str) -> Fernet:
    key = HKDF(SHA256(), length=32, salt=None, info=b"mailyard vault").derive(secret_key.encode())
    return Fernet(base64.urlsafe_b64encode(key))
