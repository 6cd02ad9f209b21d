"""The daemon's own loop, store and gate in this process, with a simulated camera and clock."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from unittest import mock

from retinagate.config.loading import load_config
from retinagate.control.dispatch import dispatch
from retinagate.control.protocol import Caller
from retinagate.daemon.run import _build_devices, build_door
from retinagate.daemon.wiring import build_service, open_store
from retinagate.door.shared_camera import SharedCamera
from retinagate.evaluation.simulation import sample_eye
from retinagate.evaluation.video import VideoCamera, retina_of
from retinagate.evaluation.visits import GAZES, LIGHTS, Manner, Visit
from retinagate.hardware.camera.frame import CameraHealth, Frame
from tests.support.box import Box

AWAY = 1.0  # s after a visit


@cache
def retina(number):
    return retina_of(sample_eye(number))


def with_lights(count):
    lights = ", ".join(f'{{ line = {10 + n}, active = "high" }}' for n in range(count))
    return f"fixation_lights = [{lights}]"


@contextmanager
def simulated_door(folder, video=None, fps=15, lights=0, settings=""):
    """A second one in the same folder is the same door after a restart."""
    settings += f'\n[door]\nchip = "never opened"\n{with_lights(lights)}'
    box = Box(folder, source="http://127.0.0.1:9/never-opened", settings=settings, init=not folder.exists())
    config = load_config(box.config)
    with ExitStack() as stack:
        camera = SimulatedCamera(video or VideoCamera(), fps)
        stack.enter_context(mock.patch("time.monotonic", lambda: camera.now))
        door = SimulatedDoor(config, stack.enter_context(open_store(config)), camera)
        yield door
        door.learner.save(now=True)


class SimulatedCamera:
    """Each frame that is taken moves the clock on. `show` gives a pose for the time since it was set."""

    def __init__(self, video, fps):
        self.video, self.fps, self.now, self.lights = video, fps, 1000.0, None
        self.seconds = 0.0  # of processor time, spent on making frames
        self.show(None)

    def show(self, visit, passing=False):
        self.visit, self.passing, self.began = visit, passing, self.now

    def next_frame(self, timeout):
        started = time.process_time()
        self.now += 1 / self.fps
        since = self.now - self.began
        if self.visit and self.lights:
            lit = self.lights.lit(self.now)
            changed = max((cue.time for cue in self.lights.cues if cue.time <= self.now), default=self.now)
            self.visit.look_at(LIGHTS[lit], changed - self.began)  # a light that was on is seen at once
        pose = self.visit and self.visit.pose(since)
        image = self.video.frame(pose, self.now, since % 1 if self.passing else None)
        self.seconds += time.process_time() - started
        return Frame(image, self.now)

    def health(self):
        return CameraHealth("ok", fps=self.fps)


class LentAtOnce(SharedCamera):
    def borrow(self, *_):
        return nullcontext(self.camera)


class SimulatedDoor:
    def __init__(self, config, store, camera):
        self.camera, self.store = camera, store
        self.devices = replace(_build_devices(config, store, threading.Event()), camera=LentAtOnce(camera))
        self.service = build_service(config, store, self.devices)
        self.service.lifecycle.state = "running"
        self.loop, self.learner = build_door(self.service, self.devices)
        camera.lights = self.devices.lights
        self._seen = 0

    def call(self, name, /, say=lambda text: None, **arguments):
        caller = Caller(0, True, say=say, confirm=lambda question: None)
        return dispatch(self.service, caller, name, arguments)

    def enrol(self, name, eye, seed=0, events=None, **arguments):
        """`eye` is a retina, whose owner follows the prompts, or None."""
        visit = None if eye is None else Visit(eye, seed, Manner(stays=600, lining_up=0.5))
        return self.enrol_visit(name, visit, events, **arguments)

    def enrol_visit(self, name, visit, events=None, **arguments):
        def hear(text):
            event = json.loads(text)
            if events is not None:
                events.append(event)
            if visit and event.get("gaze") in GAZES:
                visit.look_at(GAZES[event["gaze"]], self.camera.now - self.camera.began)

        self.camera.show(visit)
        try:
            return self.call("eyes.enroll", hear, name=name, consent=True, events=True, **arguments)
        finally:
            self.camera.show(None)

    def receive(self, visit):
        """All that the door says during a visit and just after it."""
        return self.run(visit.manner.stays + AWAY, visit)

    def run(self, seconds, visit=None, passing=False):
        """Each notice gains `after`, the seconds since the start, and `work`, its frame's processor time."""
        camera, notices = self.camera, []
        camera.show(visit, passing)
        while camera.now - camera.began < seconds:
            started = time.process_time() - camera.seconds
            self.loop.step()
            timing = {
                "after": camera.now - camera.began,
                "work": time.process_time() - camera.seconds - started,
            }
            self._seen, new = self.service.gate.display.after(self._seen, 0)
            notices += [notice | timing for notice in new]
        self.learner.catch_up()
        return notices


def decisions(notices):
    return [
        notice.get("user") if notice["reason"] == "match" else notice["reason"] for notice in decided(notices)
    ]


def decided(notices):
    return [notice for notice in notices if "reason" in notice]
