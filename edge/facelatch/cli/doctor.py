"""`facelatch doctor`."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import click

from facelatch.cli.camera_trial import try_camera
from facelatch.cli.options import FOLDER, PATH, open_storage, state_option
from facelatch.cli.output import json_option, result
from facelatch.core.access.cards import format_card
from facelatch.core.access.keypad import Keypad
from facelatch.devices.board import this_board, wire_up
from facelatch.devices.reader import Reader, Reading
from facelatch.devices.reader_drivers import open_reader
from facelatch.devices.realsense import D435
from facelatch.devices.wiring import Wiring
from facelatch.errors import FacelatchError
from facelatch.maintenance.checks import Checks, Finding
from facelatch.store.config import (
    Config,
    InputPin,
    OsdpConfig,
    PinsConfig,
    UsbConfig,
    WiegandConfig,
)
from facelatch.store.pack import Pack
from facelatch.store.unit import Storage
from facelatch.terminal import note
from facelatch.vision.pack_networks import Networks

WAIT_S = 20.0
SHOW_S = 2.0
TEST_KEYS = "1234567890"


@click.command(epilog="Example: sudo facelatch doctor")
@click.option(
    "--walk", is_flag=True, help="Try each input, output and reader. Stop the door first."
)
@click.option("--camera", is_flag=True, help="Try the camera on a wall, a face and a print.")
@click.option("--report", type=PATH, default="camera-report.json", show_default=True)
@click.option("--pack", type=FOLDER, help="For --camera, on a machine that is no unit.")
@state_option
@json_option
def doctor(
    walk: bool, camera: bool, report: Path, pack: Path | None, state: Path, as_json: bool
) -> None:
    """Check an installation, and say how to cure each fault. The exit status is 1 on any."""
    if camera:
        _try_camera(report, pack, state, as_json)
        return
    storage = open_storage(state)
    if not walk:
        _print(Checks(storage, D435()).findings(), as_json)
        return
    if not sys.stdin.isatty():
        raise FacelatchError("--walk asks questions. Run it on a terminal.")
    config = storage.config()
    with wire_up(config.pins, this_board()) as wiring:
        _print(
            chain(walk_through(config.pins, wiring), try_readers(config, wiring, state)), as_json
        )


def _try_camera(report: Path, pack: Path | None, state: Path, as_json: bool) -> None:
    storage = Storage(state)
    if not (pack or storage.installed_file.exists()):
        raise FacelatchError(
            "It needs models. Sync the unit, or give --pack the folder from `models fetch`."
        )
    mounting = storage.config().camera
    networks = Networks(Pack.open(pack) if pack else storage.setup().required_pack())
    ok = try_camera(D435(wide=mounting.on_its_side), mounting.rotation, networks, report, as_json)
    note(f"Wrote {report}. It has no pictures, and nothing that names you or the camera.")
    if not ok:
        sys.exit(1)


def walk_through(pins: PinsConfig, wiring: Wiring) -> Iterator[Finding]:
    for name, wire in pins.wired().items():
        cure = f"Check the wire to pin {wire.pin}, and its `active` level in the config."
        if isinstance(wire, InputPin):
            note(f"Leave {name} at rest, then work it, and then let it go.")
            ok = all(_becomes(wiring, name, level) for level in (False, True, False))
        elif name == "relay":
            # Only a grant, the exit button, fire or an open period may energise it: never a test.
            ok = click.confirm("The relay is off. Is the door locked?", default=None, err=True)
            cure = "Move the lock to the relay's other contact, or correct its `active` level."
        elif name == "retrigger":
            continue
        else:
            wiring.set(name, on=True)
            time.sleep(SHOW_S)
            wiring.set(name, on=False)
            ok = click.confirm(f"Did {name} come on, and go off?", default=None, err=True)
        yield Finding(name, ok, "It works." if ok else cure)


def try_readers(config: Config, wiring: Wiring, state: Path) -> Iterator[Finding]:
    """It shows a card's number, which is one way to learn it. Keys are compared, and not shown."""
    for name, settings in config.readers.items():
        only_keys = isinstance(settings, UsbConfig) and settings.types == "pin"
        has_keys = only_keys or (
            isinstance(settings, WiegandConfig) and settings.key_bits is not None
        )
        try:
            with closing(open_reader(name, settings, wiring.pins, state)) as reader:
                if not only_keys:
                    note(f"Present a card at {name}.")
                    card = next((r.card for r in _readings(reader) if r.card), None)
                    cure = reader.trouble or "No card was read. Check its wires and `card_bits`."
                    yield Finding(
                        name, bool(card), f"It read card {format_card(card)}." if card else cure
                    )
                if isinstance(settings, OsdpConfig):
                    has_keys = click.confirm(f"Has {name} a keypad?", default=None, err=True)
                if has_keys:
                    note(f"Type {TEST_KEYS}# at {name}.")
                    keypad, keys = Keypad(), (r for r in _readings(reader) if r.key)
                    ok = (
                        next(filter(None, (keypad.press(r.t, r.key or "") for r in keys)), "")
                        == TEST_KEYS
                    )
                    yield Finding(
                        name, ok, "Its keys work." if ok else "Those keys did not arrive."
                    )
        except (FacelatchError, OSError) as error:
            yield Finding(name, False, str(error))


def _readings(reader: Reader) -> Iterator[Reading]:
    give_up_t = time.monotonic() + WAIT_S
    while time.monotonic() < give_up_t:
        yield from reader.read()


def _becomes(wiring: Wiring, name: str, level: bool) -> bool:
    give_up_t = time.monotonic() + WAIT_S
    while getattr(wiring.read(), name) != level:
        if time.monotonic() > give_up_t:
            return False
        time.sleep(0.02)
    return True


def _print(findings: Iterable[Finding], as_json: bool) -> None:
    all_ok = True
    for finding in findings:
        text = f"{'ok   ' if finding.ok else 'FAULT'} {finding.check:12} {finding.detail}"
        result(asdict(finding), text, as_json=as_json)
        all_ok &= finding.ok
    if not all_ok:
        sys.exit(1)
