"""An SQLite file of records, each sealed under a key that only the passphrase opens.

libsodium does the cryptography: Argon2id for the passphrase, and XChaCha20-Poly1305 for the
records. A record's kind and id are authenticated with it, so records cannot be swapped.
"""

import sqlite3
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nacl import pwhash, utils
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from facelatch.errors import FacelatchError

FORMAT = 1
_WAIT_S = 60

_SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE keyslot (salt BLOB, passes INTEGER, memory INTEGER, sealed_key BLOB);
    CREATE TABLE records (kind TEXT, id TEXT, sealed BLOB, PRIMARY KEY (kind, id));
"""


class Vault:
    @staticmethod
    def create(path: Path, passphrase: str) -> None:
        salt = utils.random(pwhash.argon2id.SALTBYTES)
        cost = pwhash.argon2id.OPSLIMIT_MODERATE, pwhash.argon2id.MEMLIMIT_MODERATE
        sealed_key = _stretched(passphrase, salt, *cost).encrypt(utils.random(Aead.KEY_SIZE))
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(_SCHEMA)
                db.execute("INSERT INTO keyslot VALUES (?, ?, ?, ?)", (salt, *cost, sealed_key))
            draft.rename(path)

    def __init__(self, path: Path, passphrase: str) -> None:
        self._path = path
        with self._explained():
            self._db = sqlite3.connect(path, timeout=_WAIT_S, isolation_level=None)
        try:
            self._key = self._open_key(passphrase)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the changes inside happen or none do, with no other writer between."""
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @property
    def revision(self) -> int:
        """Changes when another process writes."""
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def put(self, kind: str, id_: str, data: bytes) -> None:
        sealed = self._key.encrypt(data, f"{kind}/{id_}".encode())
        self._db.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, id_, sealed))

    def get(self, kind: str, id_: str) -> bytes:
        with self._explained():
            query = "SELECT sealed FROM records WHERE kind = ? AND id = ?"
            row = self._db.execute(query, (kind, id_)).fetchone()
            return self._key.decrypt(row[0] if row else b"", f"{kind}/{id_}".encode())

    def ids(self, kind: str) -> list[str]:
        with self._explained():
            return [r[0] for r in self._db.execute("SELECT id FROM records WHERE kind = ?", [kind])]

    def erase(self, id_: str) -> None:
        """Overwrite every record with this id."""
        self._db.execute("DELETE FROM records WHERE id = ?", [id_])

    def _open_key(self, passphrase: str) -> Aead:
        with self._explained():
            self._db.execute("PRAGMA secure_delete = ON")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise FacelatchError(f"{self._path} is from a later Facelatch. Upgrade this one.")
            salt, passes, memory, sealed_key = self._db.execute("SELECT * FROM keyslot").fetchone()
        try:
            return Aead(_stretched(passphrase, salt, passes, memory).decrypt(sealed_key))
        except CryptoError as error:
            raise FacelatchError("That is not this site's passphrase. Try it again.") from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise FacelatchError(
                f"Cannot use {self._path} ({error}). Check the disk and its permissions."
            ) from error
        except (sqlite3.DatabaseError, CryptoError) as error:
            raise FacelatchError(f"{self._path} is damaged. Restore it from a copy.") from error


def _stretched(passphrase: str, salt: bytes, passes: int, memory: int) -> Aead:
    # Keyboards differ in how they compose accents.
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return Aead(pwhash.argon2id.kdf(Aead.KEY_SIZE, typed, salt, passes, memory))
