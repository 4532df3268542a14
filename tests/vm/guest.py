"""Runs in the guest, before the door: makes the GPIO chip, and then does as the host says."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

CHIP = Path("/sys/kernel/config/gpio-sim/board")


def make_chip():
    subprocess.run(
        "modprobe -a configfs virtio_console; insmod /irq_sim.ko; insmod /gpio-sim.ko",
        shell=True,
        check=True,
    )
    subprocess.run(
        "mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config",
        shell=True,
        check=True,
    )
    (CHIP / "bank").mkdir(parents=True)
    for name, value in ("bank/num_lines", "58"), ("bank/label", "pinctrl-bcm2711"), ("live", "1"):
        (CHIP / name).write_text(value)
    return Path("/sys/bus/gpio/devices", (CHIP / "bank/chip_name").read_text().strip())


def pulses(chip, lines, low_s):
    """Pull each line low in turn, as a button or a Wiegand reader does."""
    files = {line: os.open(chip / f"sim_gpio{line}/pull", os.O_WRONLY) for line in set(lines)}
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))
    for line in lines:
        for pull in b"pull-down", b"pull-up":
            os.pwrite(files[line], pull, 0)
            time.sleep(low_s)
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    for file in files.values():
        os.close(file)
    return 0, ""


def shell(script):
    ran = subprocess.run(
        ["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return ran.returncode, ran.stdout


def main():
    chip = make_chip()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ.pop("NOTIFY_SOCKET"))
    while not (ports := list(Path("/dev").glob("vport*"))):
        time.sleep(0.1)
    with ports[0].open("r+b", buffering=0) as port:
        port.write(b'"ready"\n')
        while line := port.readline():
            asked = json.loads(line)
            answer = json.dumps(shell(asked) if isinstance(asked, str) else pulses(chip, *asked))
            for start in range(0, len(answer) + 1, 1000):
                port.write(f"{answer}\n"[start : start + 1000].encode())


main()
