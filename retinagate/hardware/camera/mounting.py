"""Undoes how the camera is mounted: squeezed, turned or mirrored."""

from dataclasses import replace

import cv2

from retinagate.config.camera import Mounting
from retinagate.hardware.camera.frame import Camera, CameraHealth, Frame
from retinagate.recognition.picture.images import MAX_PIXELS, Array

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def upright(image: Array, mounting: Mounting) -> Array:
    if mounting.ratio:
        image = _stretch(image, mounting.ratio)
    if mounting.rotate:
        image = cv2.rotate(image, TURNS[mounting.rotate])
    return cv2.flip(image, 1) if mounting.mirror else image


def _stretch(image: Array, ratio: float) -> Array:
    """The squeezed side grows, so that the other keeps its detail, as far as the limit on size allows."""
    tall = min(max(image.shape[0], image.shape[1] / ratio), int((MAX_PIXELS / ratio) ** 0.5) - 1)
    size = round(tall * ratio), round(tall)
    return image if size == image.shape[1::-1] else cv2.resize(image, size)


class MountedCamera:
    """Works in its caller's thread, so a frame that nobody takes costs nothing."""

    def __init__(self, camera: Camera, mounting: Mounting) -> None:
        self._camera, self._mounting = camera, mounting

    def start(self) -> None:
        self._camera.start()

    def next_frame(self, timeout: float) -> Frame | None:
        frame = self._camera.next_frame(timeout)
        if frame is None or frame.image is None:
            return frame
        return replace(frame, image=upright(frame.image, self._mounting), as_delivered=frame.image)

    def health(self) -> CameraHealth:
        return self._camera.health()

    @property
    def alive(self) -> bool:
        return self._camera.alive

    def stop(self) -> None:
        self._camera.stop()
