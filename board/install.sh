#!/usr/bin/env bash
# Installs Facelatch as a door, on Raspberry Pi OS, Ubuntu or JetPack 6. It needs the internet,
# which the door does not afterwards. Running it again upgrades, and keeps the people and the config.
#
# Usage, from a checkout: sudo board/install.sh [--dry-run] [--uninstall]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-} # puts every file under another folder
home=$root/opt/facelatch
state=$root/var/lib/facelatch
boot=$root/boot/firmware
units=(facelatch.service facelatch-stick@.service)
dry_run=false
action=install_door

run() {
  if $dry_run; then echo "would run: $*"; else "$@"; fi
}

fail() {
  echo "Error: $1" >&2
  exit 1
}

# On Arm, pyrealsense2 has wheels only for Python 3.10, and for 3.12 with glibc 2.38 or later.
suitable_python() {
  local versions=(3.12 3.11 3.13 3.10) glibc version
  if [[ $(uname -m) == aarch64 ]]; then
    glibc=$(getconf GNU_LIBC_VERSION)
    versions=(3.10)
    if ((${glibc##*.} >= 38)); then versions=(3.12 3.10); fi
  fi
  for version in "${versions[@]}"; do
    # The service cannot see a Python in someone's home folder.
    if [[ -x $root/usr/bin/python$version ]]; then
      echo "$root/usr/bin/python$version"
      return
    fi
  done
}

make_venv() {
  local python
  python=$(suitable_python)
  if [[ -n $python ]]; then
    run "$python" -m venv "$home/venv"
  else
    echo "This system's Python has no pyrealsense2 wheel, so the door gets a Python 3.10 of its own."
    run python3 -m venv "$home/uv"
    run "$home/uv/bin/pip" install --quiet uv
    run env UV_PYTHON_INSTALL_DIR="$home/python" \
      "$home/uv/bin/uv" venv --seed --managed-python --python 3.10 "$home/venv"
  fi
}

install_door() {
  [[ -f $here/../pyproject.toml ]] || fail "Run the copy of this script that is in a checkout."
  [[ $(uname -m) =~ aarch64|x86_64 ]] || fail "Facelatch needs a 64-bit system."
  umask 022
  run apt-get update -qq
  run apt-get install -y -qq libusb-1.0-0 python3-venv
  run groupadd --system --force gpio
  id facelatch >/dev/null 2>&1 ||
    run useradd --system --user-group --home-dir /var/lib/facelatch --shell /bin/false facelatch
  run usermod --append --groups dialout,gpio,input,video facelatch

  [[ -x $home/venv/bin/pip ]] || make_venv
  run "$home/venv/bin/pip" install --quiet --constraint "$here/../constraints.txt" "$here/..[board]"
  run install -D -m 755 "$here/facelatch-stick" "$root/usr/local/bin/facelatch-stick"
  run ln -sf /opt/facelatch/venv/bin/facelatch "$root/usr/local/bin/facelatch"
  run install -D -m 644 "$here/99-facelatch.rules" "$root/etc/udev/rules.d/99-facelatch.rules"
  for unit in "${units[@]}"; do
    run install -D -m 644 "$here/../systemd/$unit" "$root/etc/systemd/system/$unit"
  done
  run install -d -m 700 "$state"
  [[ -e $state/config.toml ]] || run install -m 600 "$here/config.toml" "$state/config.toml"
  run chown --recursive facelatch: "$state"

  if [[ -f $boot/config.txt ]]; then
    [[ -e $boot/facelatch.txt ]] || run cp "$here/boot-config.txt" "$boot/facelatch.txt"
    grep -qx 'include facelatch.txt' "$boot/config.txt" ||
      run sed -i "\$a[all]\\ninclude facelatch.txt" "$boot/config.txt"
  fi
  run udevadm control --reload
  run udevadm trigger --subsystem-match gpio --subsystem-match usb --subsystem-match video4linux
  run systemctl daemon-reload
  run systemctl enable facelatch.service
  run systemctl restart facelatch.service
  $dry_run || echo "Installed. Reboot, and then follow docs/technician.md."
}

uninstall_door() {
  [[ ! -e $root/etc/systemd/system/facelatch.service ]] ||
    run systemctl disable --now facelatch.service
  for unit in "${units[@]}"; do run rm -f "$root/etc/systemd/system/$unit"; done
  run rm -f "$root/etc/udev/rules.d/99-facelatch.rules" "$root"/usr/local/bin/facelatch{,-stick}
  run rm -rf "$home"
  if [[ -f $boot/config.txt ]]; then
    run sed -i '/^include facelatch.txt$/d' "$boot/config.txt"
    run rm -f "$boot/facelatch.txt"
  fi
  run systemctl daemon-reload
  $dry_run || echo "Uninstalled. The roster and the log are still in $state, with their user."
}

for argument in "$@"; do
  case $argument in
    --dry-run) dry_run=true ;;
    --uninstall) action=uninstall_door ;;
    *) fail "Use: sudo board/install.sh [--dry-run] [--uninstall]" ;;
  esac
done
$dry_run || [[ -n $root || $EUID == 0 ]] || fail "Run it with sudo, or add --dry-run."
$action
