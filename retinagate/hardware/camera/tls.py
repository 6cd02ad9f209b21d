"""Checking a network camera's certificate."""

import socket
import ssl
from pathlib import Path

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.feeds import READ_TIMEOUT, CameraMissing

# No playlists: FFmpeg would fetch their parts without checking a certificate.
FORMATS = "rtsp,mpjpeg,mjpeg,jpeg_pipe,png_pipe,image2,mpegts,flv,mov,matroska,avi,h264,hevc"


def tls_options(config: CameraConfig) -> dict[str, str]:
    """For FFmpeg, which knows no authority by itself."""
    if not config.url.uses_tls:
        return {}
    return {
        "tls_verify": "1",
        "ca_file": _authorities(config),
        "max_redirects": "0",  # one could lead to a URL without TLS
        "format_whitelist": FORMATS,
    }


def tls_problem(config: CameraConfig) -> str | None:
    """FFmpeg does not say why a handshake failed, so this makes one of its own."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(_authorities(config))
    except ssl.SSLError:
        return f"{_authorities(config)} holds no certificate in PEM format"
    try:
        with socket.create_connection(config.url.address, READ_TIMEOUT) as connection:
            context.wrap_socket(connection, server_hostname=config.url.address[0]).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is refused ({error.verify_message.rstrip('.')}). It must be in date, name the "
            "URL's host, and come from the authority in [camera] ca_file"
        )
    except ssl.SSLError:
        return "it does not speak TLS 1.2 or later on that port"
    except (OSError, ValueError):
        pass  # not a matter of TLS
    return None


def _authorities(config: CameraConfig) -> str:
    path = config.ca_file or ssl.get_default_verify_paths().cafile
    if not path:
        raise CameraMissing("this system trusts no certificate authority; name one in [camera] ca_file")
    try:
        with Path(path).open("rb"):
            return str(path)
    except OSError as error:
        raise CameraMissing(f"cannot read the ca_file {path}: {error.strerror}") from None
