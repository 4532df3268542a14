"""Tells systemd how the door is doing, as sd_notify(3) describes."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Never waits, and does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)
