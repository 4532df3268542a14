"""The one place where a grant is made."""

from typing import Any

from facelatch.core.events import Denial, Grant, Identified, Reason
from facelatch.core.policy import Policy

MAX_PROOF_AGE_S = 3.0  # an older proof is about someone who may have gone


def authorize(
    proof: Identified, policy: Policy, now: float, unix_s: float | None
) -> Grant | Denial:
    """`now` is on the proof's own, monotonic clock. `unix_s` is the time of day, if trusted."""
    person = proof.person_id
    fresh = now - proof.t <= MAX_PROOF_AGE_S
    reason = policy.denial_reason(person, unix_s) if fresh else Reason.FAULT
    if reason is None:
        return Grant(proof.t, policy.name(person), person, proof.score)
    fields: dict[str, Any] = vars(proof) | {"person": policy.name(person)}
    if reason in (Reason.UNKNOWN, Reason.FAULT):
        fields |= {"person": None, "person_id": None}
    return Denial(reason=reason, **fields)
