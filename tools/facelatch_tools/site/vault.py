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
from typing import TypeVar

import msgspec
from nacl import pwhash, utils
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from facelatch.errors import FacelatchError

T = TypeVar("T")

FORMAT = 1
MIN_PASSPHRASE = 8
_WAIT_S = 60

_SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE keyslot (salt BLOB, passes INTEGER, memory INTEGER, sealed_key BLOB);
    CREATE TABLE records (kind TEXT, id TEXT, sealed BLOB, PRIMARY KEY (id, kind));
    CREATE INDEX kinds ON records (kind, id);
"""


class Vault:
    @staticmethod
    def create(path: Path, passphrase: str, records: dict[str, object]) -> None:
        """Each of `records` is stored with its name as both its kind and its id."""
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(_SCHEMA)
                _keep_key(db, secret := utils.random(Aead.KEY_SIZE), passphrase)
                for name, record in records.items():
                    _put(db, Aead(secret), name, name, msgspec.msgpack.encode(record))
            draft.rename(path)

    def __init__(self, path: Path, passphrase: str) -> None:
        self._path, self._undone = path, 0
        with self._explained():
            self._db = sqlite3.connect(
                path, timeout=_WAIT_S, isolation_level=None, check_same_thread=False
            )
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
        if self._db.in_transaction:
            yield
            return
        try:
            with self._explained(), self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._require_same_key()
                yield
        except BaseException:
            self._undone += 1
            raise

    def change_passphrase(self, passphrase: str) -> None:
        """Seal everything under a new key, so that the old passphrase and a backup open nothing."""
        with self.transaction():
            key = Aead(secret := utils.random(Aead.KEY_SIZE))
            for kind, id_ in self._db.execute("SELECT kind, id FROM records").fetchall():
                _put(self._db, key, kind, id_, self.get(kind, id_))
            _keep_key(self._db, secret, passphrase)
        self._key, self._slot = key, self._keyslot()

    def copy_to(self, path: Path) -> None:
        """Write a whole, checked copy, which opens with the same passphrase."""
        with self._explained(), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            for kind, id_ in self._db.execute("SELECT kind, id FROM records").fetchall():
                self.get(kind, id_)
            (draft := Path(scratch) / "copy").touch(mode=0o600)
            with closing(sqlite3.connect(draft)) as copy:
                self._db.backup(copy)
            draft.rename(path)

    @property
    def revision(self) -> tuple[int, int]:
        """Changes when another process writes, or a change of our own is undone."""
        return self._db.execute("PRAGMA data_version").fetchone()[0], self._undone

    def put(self, kind: str, id_: str, data: bytes) -> None:
        with self.transaction():
            _put(self._db, self._key, kind, id_, data)

    def get(self, kind: str, id_: str) -> bytes:
        with self._explained():
            query = "SELECT sealed FROM records WHERE kind = ? AND id = ?"
            row = self._db.execute(query, (kind, id_)).fetchone()
            self._require_same_key()
            return self._key.decrypt(row[0] if row else b"", f"{kind}/{id_}".encode())

    def store(self, kind: str, id_: str, record: object) -> None:
        self.put(kind, id_, msgspec.msgpack.encode(record))

    def load(self, kind: str, id_: str, type_: type[T]) -> T:
        return msgspec.msgpack.decode(self.get(kind, id_), type=type_)

    def every(self, kind: str, type_: type[T]) -> Iterator[T]:
        return (self.load(kind, id_, type_) for id_ in self.ids(kind))

    def ids(self, kind: str) -> list[str]:
        with self._explained():
            query = "SELECT id FROM records WHERE kind = ? ORDER BY id"
            return [id_ for (id_,) in self._db.execute(query, [kind])]

    def erase(self, id_: str) -> None:
        """Overwrite every record with this id."""
        self._db.execute("DELETE FROM records WHERE id = ?", [id_])

    def _open_key(self, passphrase: str) -> Aead:
        with self._explained():
            self._db.execute("PRAGMA secure_delete = ON")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise FacelatchError(f"{self._path} is from a later Facelatch. Upgrade this one.")
            salt, passes, memory, sealed_key = self._slot = self._keyslot()
        try:
            return Aead(_stretched(passphrase, salt, passes, memory).decrypt(sealed_key))
        except CryptoError as error:
            raise FacelatchError("That is not this site's passphrase. Try it again.") from error

    def _keyslot(self) -> tuple[bytes, int, int, bytes]:
        salt, passes, memory, sealed_key = self._db.execute("SELECT * FROM keyslot").fetchone()
        return salt, passes, memory, sealed_key

    def _require_same_key(self) -> None:
        if self._keyslot() != self._slot:
            raise FacelatchError("The passphrase has just been changed. Open the site again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise FacelatchError(
                f"Cannot use {self._path} ({error}). Check the disk and its permissions."
            ) from error
        except (sqlite3.DatabaseError, CryptoError, TypeError) as error:
            raise FacelatchError(f"{self._path} is damaged. Restore it from a copy.") from error


def _put(db: sqlite3.Connection, key: Aead, kind: str, id_: str, data: bytes) -> None:
    sealed = key.encrypt(data, f"{kind}/{id_}".encode())
    db.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, id_, sealed))


def _keep_key(db: sqlite3.Connection, key: bytes, passphrase: str) -> None:
    if len(passphrase) < MIN_PASSPHRASE:
        raise FacelatchError(
            f"The passphrase is under {MIN_PASSPHRASE} characters. Use several random words."
        )
    salt = utils.random(pwhash.argon2id.SALTBYTES)
    cost = pwhash.argon2id.OPSLIMIT_MODERATE, pwhash.argon2id.MEMLIMIT_MODERATE
    sealed_key = _stretched(passphrase, salt, *cost).encrypt(key)
    db.execute("DELETE FROM keyslot")
    db.execute("INSERT INTO keyslot VALUES (?, ?, ?, ?)", (salt, *cost, sealed_key))


def _stretched(passphrase: str, salt: bytes, passes: int, memory: int) -> Aead:
    # Keyboards differ in how they compose accents.
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return Aead(pwhash.argon2id.kdf(Aead.KEY_SIZE, typed, salt, passes, memory))
