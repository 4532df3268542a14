"""What happens at a door, in words."""

import re
from collections.abc import Mapping

from facelatch.core import events
from facelatch.core.events import Alarm, Event, Hint, PanelResult, Reason

HINTS: dict[str, str] = {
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
    Hint.ENTER_PIN: "type your PIN",
    Hint.PRESENT_CARD: "present your card",
    Hint.SHOW_FACE: "look at the camera",
}

REASONS: dict[str, str] = {
    Reason.NO_DEPTH: "too little of the face has depth",
    Reason.WRONG_SIZE: "the face is not life-sized",
    Reason.WRONG_SHAPE: "the depth is not shaped like a face",
    Reason.NO_BLINK: "no blink was seen",
    Reason.COVERED: "the eyes stayed shut, or the face covered",
    Reason.NO_EXPRESSION: "the expression did not come when it was asked for",
    Reason.FROZEN: "the camera repeats one frame",
    Reason.UNKNOWN: "the face is not enrolled",
    Reason.AMBIGUOUS: "it could be more than one person",
    Reason.FACE_CHANGED: "the face changed during the attempt",
    Reason.FAULT: "a check could not be run",
    Reason.SUSPENDED: "they are suspended",
    Reason.NOT_STARTED: "it is before their start",
    Reason.EXPIRED: "it is after their end",
    Reason.OUTSIDE_HOURS: "it is outside their hours",
    Reason.HOLIDAY: "it is a holiday",
    Reason.NO_CLOCK: "they have a time rule, and the door does not know the time",
    Reason.UNKNOWN_CARD: "the card is not enrolled",
    Reason.WRONG_PIN: "the PIN or code does not open this door",
    Reason.NOT_ACCEPTED: "that is not a proof that they can use here",
    Reason.INCOMPLETE: "the next proof did not come",
    Reason.TOO_MANY_TRIES: "there have been too many wrong tries",
    Reason.CODE_USED: "the code has had its one use",
    Reason.LOCKDOWN: "the door is in lockdown",
}

_ALARMS: dict[str, str] = {
    Alarm.FORCED_OPEN: "the door was forced open",
    Alarm.HELD_OPEN: "the door was held open",
    Alarm.EXIT_STUCK: "the exit button is stuck",
    Alarm.TAMPER: "the unit's case was opened",
    Alarm.DURESS: "a duress PIN was typed",
}

_BENCH_TEST = "BENCH TEST: until the door stops, a recording drives its real pins"

_PANEL: dict[str, str] = {
    PanelResult.GRANTED: "was let in by the panel",
    PanelResult.DENIED: "was refused by the panel",
    PanelResult.NO_ANSWER: "was sent to the panel, which did not answer",
    PanelResult.OFFLINE: "could not be sent to the panel, as its line is down",
    PanelResult.NO_CARD: "has no card number that the panel could be sent",
}

_INPUTS = {
    "exit_button": ("The exit button was let go", "The exit button was pressed"),
    "door_open": ("The door closed", "The door opened"),
    "fire": ("The fire input went off", "The fire input came on"),
    "tamper": ("The tamper input went off", "The tamper input came on"),
    "lockdown": ("The lockdown input went off", "The lockdown input came on"),
    "open_period": ("An open period ended", "An open period began"),
}

_MEASURES = {
    "proofs": "by {}",
    "card": "card {}",
    "reader": "at the reader {}",
    "score": "score {}",
    "threshold": "needing {}",
    "nearest": "nearest {}",
    "distance_mm": "{} mm away",
    "brightness": "brightness {}",
    "yaw_deg": "yaw {}",
    "pitch_deg": "pitch {}",
}

# Each event in a unit's log. The blanks are its person, its whole detail, or a field of that.
_ENTRIES = {
    "granted": "{person} was let in{measures}",
    "denied": "{person} was refused, as {reason}{measures}",
    "unfinished": 'Someone left with no decision. The door was asking "{hint}"{measures}',
    "relay": ("The door locked", "The door unlocked"),
    "input": "{input}",
    "alarm": ("The alarm is over: {alarm}", "ALARM: {alarm}{by}"),
    "lockdown": ("The lockdown was ended, by {source}", "LOCKDOWN, by {source}"),
    "command": "The door was told to {action}, by {source}",
    "command_refused": "A command was refused, as {cause}",
    "bench_test": _BENCH_TEST,
    "flashed": "A technician flashed the pack {detail}",
    "panel": "{person} {result}",
    "pause": ("The pause ended", "Recognition paused, after five failures"),
    "detector": "The detector is now {detector}, as {cause}",
    "fault": "A fault: {cause}",
    "clock": "The clock was changed: {detail}",
    "health": ("The {part} is working again", "Trouble with the {part}: {trouble}"),
    "started": "The door started: {detail}",
    "stopped": "The door stopped",
    "paired": "The unit was paired {detail}",
    "reset": "The unit was reset: {detail}",
    "updated": "The door applied {detail}",
    "stick_refused": "The door refused a stick: {detail}",
    "rolled_back": "The door went back {detail}",
    "deleted": "Entries up to number {detail} were deleted, as the site keeps them no longer",
}
DOOR_EVENTS = frozenset(_ENTRIES)


def describe(event: Event) -> str:
    match event:
        case events.StateChange():
            return str(event.state)
        case events.Prompt():
            return f'  "{HINTS[event.hint]}"'
        case events.Grant():
            score = "" if event.score is None else f" (score {event.score:.2f})"
            proofs = "" if event.proofs == "face" else f" by {event.proofs}"
            return f"GRANTED to {event.person}{proofs}{score}"
        case events.BenchTest():
            return _BENCH_TEST
        case events.PanelAnswer():
            return f"{event.person} {_PANEL[event.result]}"
        case events.LockdownChange():
            return f"{'LOCKDOWN' if event.active else 'lockdown over'}, by {event.source}"
        case events.CommandObeyed():
            return f"told to {event.action}, by {event.source}"
        case events.CommandRefused():
            return f"a command was refused, as {event.cause}"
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
    return _measures(vars(event)) if isinstance(event, events.Measured) else ""


def _measures(fields: Mapping[str, object]) -> str:
    """The figures that explain a decision, in brackets to go after it."""
    known = [
        words.format(f"{value:.2f}" if isinstance(value, float) else value)
        for name, words in _MEASURES.items()
        if (value := fields.get(name)) is not None
    ]
    return f" ({', '.join(known)})" if known else ""


def fields_of(detail: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^|, )(\w+)=(.*?)(?=, \w+=|$)", detail, re.DOTALL))


def entry_sentence(event: str, person: str | None, detail: str) -> str:
    """`detail` is plain words, or an event's fields as in "reason=unknown, score=0.5"."""
    fields = fields_of(detail)
    on = "trouble" in fields or "True" in (fields.get("active"), fields.get("unlocked"))
    blanks = {"cause": detail} | fields
    blanks |= {
        "person": person or "Someone",
        "detail": detail,
        "by": f", by {person}" * bool(person),
    }
    blanks["measures"] = _measures(fields)
    inputs = {name: words[on] for name, words in _INPUTS.items()}
    for name, words in (
        ("reason", REASONS),
        ("hint", HINTS),
        ("alarm", _ALARMS),
        ("input", inputs),
        ("result", _PANEL),
    ):
        if name in fields:
            blanks[name] = words.get(fields[name], fields[name])
    try:
        wording = _ENTRIES[event]
        sentence = (wording if isinstance(wording, str) else wording[on]).format_map(blanks)
    except KeyError:  # it is from a later Facelatch
        sentence = " ".join(filter(None, (f"{event}:", person, detail)))
    return sentence if sentence.endswith(".") else f"{sentence}."
