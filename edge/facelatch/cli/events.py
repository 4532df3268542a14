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
    Hint.SHOW_EYES: "open your eyes, and take off any sunglasses",
    Hint.UNCOVER_FACE: "uncover your face",
    Hint.BLINK: "please blink",
    Hint.SMILE: "smile now",
    Hint.OPEN_MOUTH: "open your mouth now",
}

REASONS = {
    Reason.NO_DEPTH: "too little of the face has depth",
    Reason.WRONG_SIZE: "the face is not life-sized",
    Reason.WRONG_SHAPE: "the depth is not shaped like a face",
    Reason.NO_BLINK: "no blink was seen",
    Reason.COVERED: "the eyes stayed shut, or the face covered",
    Reason.NO_EXPRESSION: "the expression did not come when it was asked for",
    Reason.FROZEN: "the camera repeats one frame",
    Reason.UNKNOWN: "the face is not enrolled",
    Reason.AMBIGUOUS: "the face is too like more than one person",
    Reason.FACE_CHANGED: "the face changed during the attempt",
    Reason.FAULT: "a check could not be run",
    Reason.SUSPENDED: "they are suspended",
    Reason.NOT_STARTED: "it is before their start date",
    Reason.EXPIRED: "it is after their end date",
    Reason.OUTSIDE_HOURS: "it is outside their hours",
    Reason.HOLIDAY: "it is a holiday",
    Reason.NO_CLOCK: "they have a time rule, and the door does not know the time",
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
            whom = f" to {event.person}" if event.person else ""
            return f"DENIED{whom}: {REASONS[event.reason]}"
        case events.Unfinished():
            return f'no decision: the door was asking "{HINTS[event.hint]}"'
        case events.LampChange():
            return f"lamp {'on' if event.active else 'off'}"
        case events.RelayChange():
            return "relay on: unlocked" if event.unlocked else "relay off: locked"
        case events.DetectorChange():
            return f"detector is now {event.detector}, as {event.cause}"
        case events.Fault():
            return f"fault: {event.cause}"
        case events.InputChange():
            return f"{event.input.replace('_', ' ')}: {'on' if event.active else 'off'}"
        case events.AlarmChange():
            return f"{'ALARM' if event.active else 'alarm over'}: {event.alarm.replace('_', ' ')}"
        case events.PauseChange():
            return "recognition paused, after five failures" if event.active else "pause over"
        case events.ClockChange():
            return f"the clock jumped by {event.jump_s:+.0f} s"
        case events.HealthChange():
            return f"{event.part}: {event.trouble or 'well'}"
    raise NotImplementedError(event)


def measurements(event: Event) -> str:
    """What explains a refusal, in brackets after it. It is empty for any other event."""
    if not isinstance(event, events.Measured):
        return ""
    words = {
        "score": "score {:.2f}",
        "threshold": "needing {:.2f}",
        "nearest": "nearest {}",
        "distance_mm": "{} mm away",
        "brightness": "brightness {}",
        "yaw_deg": "yaw {}",
        "pitch_deg": "pitch {}",
    }
    known = [
        words[name].format(v) for name in words if (v := getattr(event, name, None)) is not None
    ]
    return f" ({', '.join(known)})" if known else ""


def print_event(event: Event, recording: str | None, *, as_json: bool) -> None:
    row = {"recording": recording, **event.row()}
    result(row, f"{event.t:7.2f} s  {describe(event)}{measurements(event)}", as_json=as_json)
