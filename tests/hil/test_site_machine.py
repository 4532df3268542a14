import subprocess
import sys

import site_machine


def test_no_history_of_edits_sticks_and_restores_breaks_rules_8_to_10():
    site_machine.run(examples=120)


def test_the_same_machine_finds_the_released_versions_faults(released):
    command = [sys.executable, site_machine.__file__, "120"]
    ran = subprocess.run(command, env=released.environment, capture_output=True, text=True)
    assert "AssertionError: Rule " in ran.stderr
