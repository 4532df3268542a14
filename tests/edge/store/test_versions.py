"""A field that a later release adds must not let anyone in, or hold up a withdrawal."""

import hashlib
from dataclasses import dataclass

import msgspec
import pytest
from msgspec.structs import asdict, replace

from facelatch.core.access.rules import Rules
from facelatch.store import envelopes
from facelatch.store.pack import Contents
from facelatch.store.rules import encode_rules


def from_a_later_site(office, change):
    identity, (file,) = office.storage.identity(), office.stick.rglob("*.roster2")
    keys = [identity.unit_keys, identity.pairing_keys]
    update, _ = envelopes.open_update(file.read_bytes(), identity.site_keys, keys)
    file.write_bytes(
        envelopes.seal_update(change(update), office.site.settings.keys, keys[0].public)
    )


def test_a_rule_that_the_door_does_not_know_keeps_that_person_alone_out(office):
    def add_a_rule(update):
        rules = msgspec.msgpack.encode({"escorted": True})
        members = [
            replace(m, rules=rules) if m.name == "Collins" else m for m in update.plan.members
        ]
        return replace(update, plan=replace(update.plan, members=members))

    office.enrol("Hopper")
    office.trip()
    office.write()
    from_a_later_site(office, add_a_rule)
    assert "does not know the rules of 1" in office.sync().problem
    assert (office.admitted(), office.collins_tries()) == (["Hopper"], "unknown")


def test_a_new_field_in_an_update_holds_up_no_removal(office):
    office.trip()
    office.remove("Collins")
    office.write()
    from_a_later_site(office, lambda update: asdict(update) | {"greeting": "hello"})
    assert (office.sync().problem, office.admitted()) == (None, [])


def test_a_new_rule_cannot_be_left_off_the_wire():
    @dataclass(frozen=True)
    class LaterRules(Rules):
        escorted: bool = True

    with pytest.raises(msgspec.ValidationError, match="escorted"):
        encode_rules(LaterRules())


def test_a_new_field_in_a_pack_changes_no_id(pack):
    class LaterContents(Contents, frozen=True):
        iris_file: str | None = None

    assert (
        replace(pack.manifest, contents=LaterContents(**asdict(pack.contents))).id
        == pack.manifest.id
    )
    # Format 1 hashed every field, those at their defaults too.
    written = msgspec.json.encode(pack.manifest)
    assert pack.manifest.id.endswith(hashlib.sha256(written).hexdigest()[:12])
    assert b'"expressions_file":null' in written
