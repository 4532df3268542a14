"""A card is one number: all the data bits that its reader sends, facility code first.

The same number is printed in several ways, and framed with parity bits on the wire.
"""

import re

# For each frame length, how many bits from the start have even parity, and from the end odd.
# In 37 bits the middle one counts towards both.
_PARITY_SPAN = {26: 13, 34: 17, 37: 19}
_HEX = r"0x[0-9a-f]{1,16}|(?=.*[a-f])[0-9a-f]{6,16}|[0-9a-f]{2}(?:[: -][0-9a-f]{2}){2,7}"
_FACILITY_AND_NUMBER = r"(?:(26|34|37)[ -]?bits? )?(\d{1,5}) ?[,:/-] ?(\d{1,6})"


def parse_card(text: str) -> int:
    """Raise ValueError, with the cause, for what could be more than one card, or none."""
    typed = " ".join(text.lower().split())
    if both := re.fullmatch(r"(\d{10}) \d{3}, ?\d{5}", typed):  # as many cards have both printed
        typed = both[1]
    if pair := re.fullmatch(_FACILITY_AND_NUMBER, typed):
        facility, number = int(pair[2]), int(pair[3])
        bits = 19 if pair[1] == "37" or number >= 2**16 else 16
        card = facility << bits | number if facility < 2**16 and number < 2**bits else 0
    elif re.fullmatch(_HEX, typed):
        card = int(re.sub("[: -]", "", typed), 16)
    elif re.fullmatch(r"\d{8}", typed) and int(typed[:3]) < 2**8 and int(typed[3:]) < 2**16:
        raise ValueError(
            f"{typed} could be more than one card; write 00{typed}, {typed[:3]},{typed[3:]} or "
            f"0x{typed}, or present it at a door and copy its number from the log"
        )
    else:
        card = int(typed) if re.fullmatch(r"\d{1,19}", typed) else 0
    if not card:
        raise ValueError(f'"{text}" is not a card number like 0009487621, 144,50437 or 0x90C505')
    return card


def format_card(number: int) -> str:
    return f"{number:010}"


def card_in_frame(bits: str) -> int | None:
    """None if the parity is wrong. `bits` is like "0110", first bit first."""
    span = _PARITY_SPAN[len(bits)]
    sound = bits[:span].count("1") % 2 == 0 and bits[-span:].count("1") % 2 == 1
    return int(bits[1:-1], 2) if sound else None


def frame_of_card(number: int, length: int) -> str | None:
    """None if the number is too large for a frame of this length."""
    data, span = f"{number:0{length - 2}b}", _PARITY_SPAN[length] - 1
    if len(data) > length - 2:
        return None
    return f"{data[:span].count('1') % 2}{data}{1 - data[-span:].count('1') % 2}"


def key_in_frame(bits: str) -> str | None:
    """A keypad sends 4 bits a key, or 8, of which the first four are the last four inverted."""
    value = int(bits[-4:], 2)
    sound = len(bits) == 4 or int(bits[:4], 2) == value ^ 0b1111
    return "0123456789*#"[value] if sound and value < 12 else None
