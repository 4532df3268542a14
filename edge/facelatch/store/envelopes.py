"""Seals and opens what travels on a stick. libsodium does all of the cryptography.

A pairing code stands for a door's first keys, so the site can write a roster before it has heard
from the door. The unit makes keys of its own when it pairs, and vouches for them with the first
ones in its receipts. From then on the site uses only those, and the code opens nothing new.
"""

import base64
import binascii
import hashlib
import re
from typing import TypeVar

import msgspec
from nacl import utils
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox
from nacl.secret import Aead
from nacl.signing import SigningKey, VerifyKey

from facelatch.errors import FacelatchError
from facelatch.store.messages import Invitation, Receipt, Update
from facelatch.store.pack import Strict

T = TypeVar("T")

_CODE_BYTES = 15


class ForgeryError(FacelatchError):
    """A file is not one that its supposed writer wrote for this reader."""


class PublicKeys(Strict, frozen=True):
    verify: bytes
    public: bytes

    @property
    def id(self) -> str:
        return hashlib.sha256(self.verify).hexdigest()[:16]


class Keys(Strict, frozen=True):
    """A key for signing and one for decrypting, from one secret."""

    secret: bytes

    @classmethod
    def generate(cls) -> "Keys":
        return cls(utils.random(32))

    @classmethod
    def from_code(cls, code: str) -> "Keys":
        """Case, spaces and dashes do not matter, and 0, 1 and 8 are read as O, I and B."""
        letters = re.sub(r"[\W_]", "", code).replace("8", "B")
        try:
            secret = base64.b32decode(letters, casefold=True, map01="I")
        except (binascii.Error, ValueError):
            secret = b""
        if len(secret) != _CODE_BYTES:
            raise FacelatchError("A pairing code is 24 letters and digits. Type it again.")
        return cls(secret)

    def derive(self, purpose: bytes) -> bytes:
        return hashlib.blake2b(digest_size=32, key=self.secret, person=purpose).digest()

    @property
    def signing(self) -> SigningKey:
        return SigningKey(self.derive(b"facelatch sign"))

    @property
    def private(self) -> PrivateKey:
        return PrivateKey(self.derive(b"facelatch box"))

    @property
    def public(self) -> PublicKeys:
        return PublicKeys(bytes(self.signing.verify_key), bytes(self.private.public_key))


def new_code() -> str:
    """120 random bits, so that holding the stick is no help in guessing it."""
    return "-".join(re.findall("....", base64.b32encode(utils.random(_CODE_BYTES)).decode()))


def seal_invitation(invitation: Invitation, first: Keys) -> bytes:
    return bytes(Aead(first.derive(b"facelatch pair")).encrypt(msgspec.msgpack.encode(invitation)))


def open_invitation(sealed: bytes, first: Keys) -> Invitation:
    try:
        return _decode(Aead(first.derive(b"facelatch pair")).decrypt(sealed), Invitation)
    except (CryptoError, ValueError) as error:
        # PyNaCl raises ValueError for a file that is too short.
        raise ForgeryError("The pairing file is damaged. Write the stick again.") from error


def seal_update(update: Update, site: Keys, door: PublicKeys) -> bytes:
    return bytes(site.signing.sign(_sealed_for(door, update)))


def open_update(signed: bytes, site: PublicKeys, door: list[Keys]) -> Update:
    """Nothing is decrypted or parsed until the site's signature has been checked."""
    try:
        sealed = VerifyKey(site.verify).verify(signed)
    except CryptoError as error:
        raise ForgeryError(
            "The roster is damaged, or was not signed by this door's site. Write the stick again."
        ) from error
    for keys in door:
        try:
            return _decode(SealedBox(keys.private).decrypt(sealed), Update)
        except CryptoError:
            continue
    raise ForgeryError("The roster was written for another door. Write the stick again.")


def seal_receipt(receipt: Receipt, first: Keys, own: Keys, site: PublicKeys) -> bytes:
    voucher = first.signing.sign(msgspec.msgpack.encode(own.public))
    signed = own.signing.sign(msgspec.msgpack.encode(receipt))
    return _sealed_for(site, (bytes(voucher), bytes(signed)))


def open_receipt(sealed: bytes, site: Keys, first: PublicKeys) -> tuple[PublicKeys, Receipt]:
    """Return the unit's own keys too, for the caller to compare with those it knows."""
    try:
        voucher, signed = _decode(SealedBox(site.private).decrypt(sealed), tuple[bytes, bytes])
        own = _decode(VerifyKey(first.verify).verify(voucher), PublicKeys)
        return own, _decode(VerifyKey(own.verify).verify(signed), Receipt)
    except CryptoError as error:
        raise ForgeryError("Its receipt is damaged or forged. Sync the door again.") from error


def _sealed_for(reader: PublicKeys, message: object) -> bytes:
    return bytes(SealedBox(PublicKey(reader.public)).encrypt(msgspec.msgpack.encode(message)))


def _decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ForgeryError(
            "A file on the stick is not in a format that this Facelatch reads. Upgrade it."
        ) from error
