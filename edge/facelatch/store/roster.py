"""Who may come in: one template a person, and never a picture."""

from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Strict


class _Stored(Strict, frozen=True):
    format: Literal[1]
    embedder_tag: str
    names: list[str]
    templates: bytes


@dataclass(frozen=True, eq=False)
class Roster:
    embedder_tag: str
    """Templates mean nothing to any embedder but the one that made them."""
    names: list[str]
    templates: Array
    """A unit vector for each name."""

    def encode(self) -> bytes:
        templates = self.templates.astype("<f4").tobytes()
        return msgspec.msgpack.encode(_Stored(1, self.embedder_tag, self.names, templates))

    @classmethod
    def decode(cls, data: bytes) -> "Roster":
        try:
            stored = msgspec.msgpack.decode(data, type=_Stored)
            shape = (len(stored.names), -1 if stored.names else 0)
            templates = np.frombuffer(stored.templates, "<f4").reshape(shape)
            if not np.allclose(np.linalg.norm(templates, axis=1), 1, atol=1e-4):
                raise ValueError("a template is not a unit vector")
        except (msgspec.DecodeError, ValueError) as error:
            raise FacelatchError(
                f"The roster is damaged ({error}). Run `facelatch provision` again."
            ) from error
        return cls(stored.embedder_tag, stored.names, templates)
