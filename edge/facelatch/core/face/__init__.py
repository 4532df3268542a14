"""One tracked face's attempt: the gate, depth, the blink and the match."""
