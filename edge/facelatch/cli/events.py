"""Prints a door's events."""

from facelatch.cli.output import result
from facelatch.core import events
from facelatch.core.events import Event, Hint, Reason

HINTS = {
    Hint.CLOSER: "come closer",
    Hint.FURTHER: "step back",
    Hint.CENTRE: "stand in front of the camera",
    Hint.FACE_THE_CAMERA: "face the camera",
    Hint.TOO_DARK: "too dark",
    Hint.TOO_BRIGHT: "too bright",
    Hint.HOLD_STILL: "hold still",
    Hint.BLINK: "please blink",
}

REASONS = {
    Reason.NO_DEPTH: "too little of the face has depth",
    Reason.WRONG_SIZE: "the face is not life-sized",
    Reason.WRONG_SHAPE: "the depth is not shaped like a face",
    Reason.NO_BLINK: "no blink was seen",
    Reason.FROZEN: "the camera repeats one frame",
    Reason.UNKNOWN: "the face is not enrolled",
    Reason.AMBIGUOUS: "the face is too like more than one person",
    Reason.FACE_CHANGED: "the face changed during the attempt",
    Reason.FAULT: "a check could not be run",
}


def describe(event: Event) -> str:
    match event:
        case events.StateChange():
            return str(event.state)
        case events.Prompt():
            return f'  "{HINTS[event.hint]}"'
        case events.Grant():
            return f"GRANTED to {event.person} (score {event.score:.2f})"
        case events.Denial():
            return f"DENIED: {REASONS[event.reason]}"
        case events.RelayChange():
            return "relay on: unlocked" if event.unlocked else "relay off: locked"
        case events.DetectorChange():
            return f"detector is now {event.detector}, as {event.cause}"
        case events.Fault():
            return f"fault: {event.cause}"
    raise NotImplementedError(event)


def print_event(event: Event, recording: str | None, *, as_json: bool) -> None:
    row = {"recording": recording, **event.row()}
    result(row, f"{event.t:7.2f} s  {describe(event)}", as_json=as_json)
