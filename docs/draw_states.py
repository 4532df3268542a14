"""Prints the README's state diagram from the door's own table of transitions."""

from facelatch.core.face.attempt import TRANSITIONS


def diagram() -> str:
    arrows = (
        f"    {state} --> {following}: {cause}"
        for state, ways in TRANSITIONS.items()
        for cause, following in ways.items()
    )
    return "\n".join(["```mermaid", "stateDiagram-v2", "    direction LR", *arrows, "```"])


if __name__ == "__main__":
    print(diagram())
