"""Prints a door's events."""

from facelatch.cli.output import result
from facelatch.core.events import Event
from facelatch.sentences import describe, measurements


def print_event(event: Event, recording: str | None, *, as_json: bool) -> None:
    row = {"recording": recording, **event.row()}
    result(row, f"{event.t:7.2f} s  {describe(event)}{measurements(event)}", as_json=as_json)
