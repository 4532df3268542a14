"""What Home Assistant is told that a door is, in its MQTT device discovery format."""

from importlib.metadata import version

from facelatch.core.door.commands import Action
from facelatch.link.topics import Topics
from facelatch.store.messages import LinkRules

VISITS = "granted", "denied", "unfinished", "panel"


def discovery(unit_id: str, name: str, rules: LinkRules) -> dict[str, object]:
    topics, challenge = Topics.of(unit_id), f"sensor.facelatch_{unit_id}_challenge"
    # The same sum as `sender_of` does.
    command = (
        f"{{% set challenge = states('{challenge}') %}}"
        "{% set proof = sha256(sha256(code or '') ~ ':' ~ challenge ~ ':' ~ value) %}"
        "{{ {'format': 1, 'action': value, 'challenge': challenge, 'proof': proof} | to_json }}"
    )

    def lock(name: str | None, locked: str, lock: Action, unlock: Action) -> dict[str, object]:
        return {
            "platform": "lock",
            "name": name,
            "value_template": f"{{{{ 'LOCKED' if {locked} else 'UNLOCKED' }}}}",
            "command_topic": topics.command,
            "command_template": command,
            "payload_lock": lock,
            "payload_unlock": unlock,
        } | ({"code_format": ".+"} if rules.code_hash else {})

    def sensor(name: str, device_class: str, field: str) -> dict[str, object]:
        value = f"value_json.{field}"
        return {
            "platform": "binary_sensor",
            "name": name,
            "device_class": device_class,
            "value_template": f"{{{{ None if {value} is none else 'ON' if {value} else 'OFF' }}}}",
            "json_attributes_topic": topics.state,
            "json_attributes_template": f"{{{{ {{'{field}': {value}}} | to_json }}}}",
        }

    components: dict[str, dict[str, object]] = {
        "lock": lock(None, "not value_json.unlocked", Action.LOCK, Action.UNLOCK),
        "lockdown": lock(
            "Lockdown", "value_json.lockdown", Action.LOCKDOWN_ON, Action.LOCKDOWN_OFF
        ),
        "contact": sensor("Contact", "door", "door_open"),
        "alarm": sensor("Alarm", "safety", "alarms"),
        "trouble": sensor("Trouble", "problem", "troubles"),
        "visit": {
            "platform": "event",
            "name": "Visit",
            "state_topic": topics.event,
            "event_types": VISITS,
        },
        "challenge": {
            "platform": "sensor",
            "name": "Challenge",
            "state_topic": topics.challenge,
            "default_entity_id": challenge,
            "entity_category": "diagnostic",
        },
    }
    return {
        "device": {"identifiers": [unit_id], "name": name, "manufacturer": "Facelatch"},
        "origin": {"name": "Facelatch", "sw_version": version("facelatch")},
        "availability_topic": topics.online,
        "state_topic": topics.state,
        "components": {
            key: each | {"unique_id": f"{unit_id}-{key}"} for key, each in components.items()
        },
    }
