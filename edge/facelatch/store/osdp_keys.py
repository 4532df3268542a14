"""The secure channel key of each OSDP reader, and of the panel, in hex, a file each."""

import re
from pathlib import Path

from facelatch.errors import FacelatchError
from facelatch.store.files import write_whole

_PUBLISHED_DEFAULT = bytes(range(0x30, 0x40))


def parse_key(text: str) -> bytes:
    digits = re.sub(r"[\s:-]", "", text)
    if not re.fullmatch("[0-9a-fA-F]{32}", digits):
        raise FacelatchError("An OSDP key is 32 hex digits. Type it again.")
    if (key := bytes.fromhex(digits)) == _PUBLISHED_DEFAULT or len(set(key)) == 1:
        raise FacelatchError("Anyone could guess that key. Have one made, by leaving it out.")
    return key


def read_key(state: Path, name: str) -> bytes:
    try:
        return parse_key(_path(state, name).read_text(errors="replace"))
    except FileNotFoundError as error:
        raise FacelatchError(f"It has no key. See `facelatch osdp --help`, for {name}.") from error


def keep_key(state: Path, name: str, key: bytes) -> None:
    write_whole(_path(state, name), key.hex().encode())


def _path(state: Path, name: str) -> Path:
    return state / f"{name}.osdp-key"
