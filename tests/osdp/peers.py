"""libosdp's own control panel and card reader, at the far end of a cable made of two pseudo-terminals."""

import os
import select
import threading
import tty
from contextlib import suppress

import osdp

from retinagate.access.badge import Badge
from retinagate.access.card_formats import CARD_FORMATS
from tests.support.waiting import wait_until

KEY, OTHER_KEY = bytes(range(1, 17)), bytes(range(2, 18))
ADDRESS = 5


class Cable:
    """`port` is the box's end, a link as in /dev/serial/by-id. `wire` is all that the box has sent."""

    def __init__(self, folder, name):
        self.port, self.key_file, self.name = folder / f"{name}-port", folder / f"{name}.key", name
        self.pulled, self.pulls_after, self.wire = False, None, b""
        self._far, self._far_end = self._terminal()
        self._lock, self._closed = threading.Lock(), False
        self._near = None
        self.plug_in()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def settings(self, key=KEY, card_format="h10301"):
        if key:
            self.key_file.write_text(key.hex())
            self.key_file.chmod(0o600)
        return (
            f'[{self.name}]\nport = "{self.port}"\naddress = {ADDRESS}\n'
            f'key_file = "{self.key_file}"\nformat = "{card_format}"\n'
        )

    def channel(self):
        return osdp.SerialChannel(os.ttyname(self._far_end), 9600)

    def plug_in(self):
        with self._lock:
            self._near, self._near_end = self._terminal()
            self.port.symlink_to(os.ttyname(self._near_end))

    def unplug(self):
        """As a USB adapter goes: the device vanishes."""
        with self._lock:
            self.port.unlink()
            os.close(self._near)
            os.close(self._near_end)
            self._near = None

    def close(self):
        self._closed = True
        self._thread.join()
        for each in (self._far, self._far_end, *([self._near, self._near_end] if self._near else [])):
            os.close(each)

    @staticmethod
    def _terminal():
        master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        return master, slave

    def _carry(self):
        while not self._closed:
            with suppress(OSError):
                ready = select.select([each for each in (self._near, self._far) if each], [], [], 0.05)[0]
                with self._lock:
                    for source in ready:
                        self._pass_on(source, os.read(source, 4096))

    def _pass_on(self, source, data):
        if source == self._near:
            self.wire += data
            if self.pulls_after and len(data) > self.pulls_after:  # a read is longer than an acknowledgement
                self.pulled, self.pulls_after = True, None
        if self._near and not self.pulled:
            os.write(self._far if source == self._near else self._near, data)


class Peer:
    def __init__(self, cable):
        self.cable, self.device = cable, None

    def stop(self):
        if self.device:
            self.device.teardown()
            self.channel.close()
            self.device = None

    def _info(self, key, flags):
        self.stop()
        self.channel = self.cable.channel()
        return osdp.PDInfo(ADDRESS, self.channel, key, flags=flags)


class BuildingPanel(Peer):
    """libosdp waits five minutes before it calls a lost reader again, so a test starts it afresh."""

    def __init__(self, cable):
        super().__init__(cable)
        self.reads = []

    def start(self, key=KEY, *, strict=True):
        """Unless it is `strict`, it tries the default key to set its own, and then plain text."""
        info = self._info(key, [osdp.LibFlag.EnforceSecure] * strict)
        self.device = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self._on_event)
        self.device.start()
        return self

    def connect(self, box):
        self.start()
        wait_until(lambda: box.status()["panel"]["state"] == "secure" and self.device.is_sc_active(ADDRESS))

    def command(self, command):
        assert self.device.submit_command(ADDRESS, command)

    def _on_event(self, address, event):
        if isinstance(event, osdp.events.CardRead):
            self.reads.append((event.bits, event.data.hex()))
        return 0


class WallReader(Peer):
    def __init__(self, cable):
        super().__init__(cable)
        self.commands = []

    def start(self, key=KEY):
        """Without a key it is as it left the factory."""
        info = self._info(key, [osdp.LibFlag.EnforceSecure if key else osdp.LibFlag.InstallMode])
        capabilities = osdp.PDCapabilities([(osdp.Capability.LEDControl, 4, 1)])
        self.device = osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Emergency, self.commands.append)
        self.device.start()
        return self

    def present(self, badge, card_format="h10301"):
        layout = CARD_FORMATS[card_format]
        self.device.submit_event(
            osdp.events.CardRead(data=layout.encode(Badge.parse(badge)), bits=layout.length)
        )

    @property
    def colours(self):
        return [each.temporary.on_color.name for each in self.commands if isinstance(each, osdp.commands.LED)]
