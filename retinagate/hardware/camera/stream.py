"""Pictures from a network camera: a stream, or a URL that gives one JPEG each time it is asked."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial

import av
import numpy as np
from av.container import InputContainer

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.feeds import (
    FIRST_PICTURE,
    READ_TIMEOUT,
    CameraMissing,
    Feed,
    paced,
    usable_rate,
)
from retinagate.hardware.camera.picture import PREVIEW, Picture
from retinagate.hardware.camera.stream_failures import explain
from retinagate.hardware.camera.tls import tls_options
from retinagate.recognition.picture.images import Array, thumbnail

SNAPSHOT_FPS = 10.0
OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of pictures
    "allowed_media_types": "video",
    # What FFmpeg reads to study a stream reaches the door late.
    "analyzeduration": "100000",  # microseconds
    "fpsprobesize": "0",
}


def read_stream(config: CameraConfig) -> Feed:
    options = OPTIONS | tls_options(config)
    try:
        for _ in paced(itertools.count(), SNAPSHOT_FPS):
            with av.open(
                config.url.full, container_options=options, timeout=(FIRST_PICTURE, READ_TIMEOUT)
            ) as answer:
                pictures = yield from _read(answer, config.replay_fps)
            if pictures != 1:
                return
    except av.FFmpegError as error:  # its text quotes the URL
        raise CameraMissing(explain(error, config)) from None


def _read(answer: InputContainer, fallback_fps: float) -> Generator[Picture | None, None, int]:
    """Returns how many pictures the answer held."""
    if not answer.streams.video or not answer.streams.video[0].codec_context:
        raise CameraMissing("it sends no video that can be decoded")
    video = answer.streams.video[0]
    packets = answer.demux(video)
    pictures: Iterator[Picture | None]
    if video.codec_context.name == "mjpeg":
        pictures = (Picture.of_jpeg(bytes(packet)) for packet in packets if packet.size)
    else:
        video.codec_context.thread_count = 1  # each further thread holds a frame back
        pictures = _decode(packets)
    fps = usable_rate(float(video.average_rate or 0), fallback_fps)
    if video.frames > 1 or (answer.duration or 0) / av.time_base * fps > 1:  # a clip would arrive all at once
        pictures = paced(pictures, fps)
    count = 0
    for picture in pictures:
        count += picture is not None
        yield picture
    return count


def _decode(packets: Iterator["av.Packet[av.VideoStream]"]) -> Iterator[Picture | None]:
    """Each frame builds on the one before, so all are decoded. Only the conversion to RGB can wait."""
    has_key_frame = False
    for packet in packets:
        has_key_frame = has_key_frame or packet.is_keyframe
        frames = []
        with suppress(av.InvalidDataError):
            frames = packet.decode() if has_key_frame else []
        for frame in frames:
            yield Picture(partial(_to_rgb, frame), partial(_preview, frame))
        if not frames:
            yield None


def _to_rgb(frame: av.VideoFrame) -> Array:
    return frame.to_ndarray(format="rgb24")


def _preview(frame: av.VideoFrame) -> Array:
    if frame.format.name not in ("yuv420p", "yuvj420p"):
        return thumbnail(_to_rgb(frame), PREVIEW)
    luma = frame.planes[0]
    rows = np.frombuffer(memoryview(luma), np.uint8).reshape(-1, luma.line_size)
    return thumbnail(rows[: frame.height, : frame.width], PREVIEW)
