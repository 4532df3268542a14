"""Board profiles, udev rules, the wiring diagram and the installer."""
