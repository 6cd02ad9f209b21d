"""The far side of the fake GPIO chip: what a voltmeter and a pair of switches would do."""

import itertools
from pathlib import Path

RELAY, CONTACT, EXIT_BUTTON, GREEN, AMBER, RED, BUZZER = range(7)


class Wiring:
    """Give `env` to a process and put `settings()` in its config. The relay unlocks on a low level."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"PYTHONPATH": str(Path(__file__).with_name("fake_gpio"))}
        folder.mkdir()
        (folder / "label").write_text("test-chip")
        self.set(CONTACT, 0)
        self.set(EXIT_BUTTON, 1)

    def settings(self, more=""):
        lines = {"contact": CONTACT, "green_led": GREEN, "amber_led": AMBER, "red_led": RED, "buzzer": BUZZER}
        return (
            f'[door]\nchip = "{self.folder}"\n{more}\n'
            f'relay = {{ line = {RELAY}, active = "low" }}\n'
            f'exit_button = {{ line = {EXIT_BUTTON}, active = "low" }}\n'
            + "".join(f'{name} = {{ line = {line}, active = "high" }}\n' for name, line in lines.items())
        )

    def set(self, line, level):
        (self.folder / "next").write_text(str(level))
        (self.folder / "next").replace(self.folder / f"{line}.level")

    def high(self, line):
        return (self.folder / f"{line}.level").read_text() == "1"

    def history(self, line):
        """The levels that the line went through, as in "101"."""
        return "".join(level for level, _ in itertools.groupby((self.folder / f"{line}.history").read_text()))

    def owner(self, line):
        return int((self.folder / f"{line}.owner").read_text())

    @property
    def unlocked(self):
        return not self.high(RELAY)
