"""Why a network camera gave no stream, in words that hold no part of its URL."""

import av.error

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.tls import tls_problem

CAUSES: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError): (
        "it refuses the user name or the password (write a % in them as %25)"
    ),
    av.error.HTTPNotFoundError: "it has no stream at that path",
    av.error.HTTPServerError: "it reports an error of its own",
    av.error.InvalidDataError: "it sends no video at that path",
    av.error.ExitError: "it does not answer in time",
    ConnectionRefusedError: "it refuses the connection: nothing listens on that port",
}
UNKNOWN = "it cannot be reached, broke off, or has no stream at that path"


def explain(error: av.FFmpegError, config: CameraConfig) -> str:
    cause = next((words for kinds, words in CAUSES.items() if isinstance(error, kinds)), None)
    if cause is None and config.url.uses_tls:
        cause = tls_problem(config) or f"{UNKNOWN}. With TLS, redirects and playlists are not followed"
    if config.url.is_ambiguous:
        return f"{cause or UNKNOWN}. If the password holds a / or a ?, write it as %2F or %3F"
    return cause or UNKNOWN
