"""Network cameras on loopback that ask for a password: HTTP and RTSP, each with or without TLS."""

import base64
import datetime
import hashlib
import ipaddress
import itertools
import re
import socket
import socketserver
import ssl
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from retinagate.hardware.camera.feeds import paced

PEM = serialization.Encoding.PEM
RTP_PAYLOAD = 1400  # bytes


class Authority:
    """A certificate authority, whose own certificate is in `file`."""

    def __init__(self, file):
        self.file, self._key = file, ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN={file.stem}")
        file.write_bytes(self._sign(self._name, self._key, x509.BasicConstraints(True, None), days=1))

    def context(self, host="127.0.0.1", days=1):
        """For a server with that address, whose certificate ends in so many days."""
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
        subject = x509.Name.from_rfc4514_string("CN=camera")
        return self._context(self._sign(subject, key, x509.SubjectAlternativeName([name]), days), key)

    def _context(self, certificate, key):
        chain = self.file.with_suffix(".server")
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        chain.write_bytes(certificate + secret)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain)
        return context

    def self_signed(self):
        """A context for a server whose own certificate replaces the authority's in `file`."""
        address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        self.file.write_bytes(certificate := self._sign(self._name, self._key, address, days=1))
        return self._context(certificate, self._key)

    def _sign(self, subject, key, extension, days):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - 9 * day,
            now + days * day,
        )
        return builder.add_extension(extension, False).sign(self._key, hashes.SHA256()).public_bytes(PEM)


class Server:
    """Serves /video to the user `admin`. `requests` holds the head of each request that it could read."""

    def __init__(self, frames, *, fps=20, password="hunter2", digest=False, tls=None):
        self.frames, self.fps, self.password, self.digest, self.tls = frames, fps, password, digest, tls
        self.requests, self.running = [], True
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._serve)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def url(self):
        return f"{self.scheme}{'s' if self.tls else ''}://admin:{self.password}@127.0.0.1:{self.port}/video"

    def close(self):
        self.running = False
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, plain, *_):
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (
            suppress(OSError),
            self.tls.wrap_socket(plain, server_side=True) if self.tls else plain as client,
        ):
            lines = client.makefile("rb")
            while head := b"".join(itertools.takewhile(bytes.strip, lines)).decode("latin-1"):
                self.requests.append(head)
                if not self._is_admin(head):
                    kind = 'Digest nonce="n0nce",' if self.digest else "Basic"
                    self.reply(client, head, "401 Unauthorized", f'WWW-Authenticate: {kind} realm="camera"')
                elif "/video" not in head.split()[1]:
                    self.reply(client, head, "404 Not Found")
                else:
                    self.answer(client, head)
                if self.scheme == "http":
                    return

    def _is_admin(self, head):
        if not self.digest:
            return base64.b64encode(f"admin:{self.password}".encode()).decode() in head

        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        uri = re.search(r'uri="([^"]*)"', head)
        user = md5(f"admin:camera:{self.password}")
        return uri and md5(f"{user}:n0nce:{md5(f'{head.split()[0]}:{uri[1]}')}") in head

    def reply(self, client, head, status, *headers, body=b""):
        version = "RTSP/1.0" if self.scheme == "rtsp" else "HTTP/1.0"
        length = [] if body is None else [f"Content-Length: {len(body)}"]
        lines = [f"{version} {status}", *re.findall(r"CSeq: \d+", head), *headers, *length, "", ""]
        client.sendall("\r\n".join(lines).encode() + (body or b""))

    def stream(self):
        return paced(itertools.takewhile(lambda _: self.running, self.frames), self.fps)


class Mjpeg(Server):
    scheme = "http"

    def answer(self, client, head):
        self.reply(client, head, "200 OK", "Content-Type: multipart/x-mixed-replace; boundary=b", body=None)
        for jpeg in self.stream():
            client.sendall(
                b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            )


class Snapshots(Server):
    scheme = "http"

    def answer(self, client, head):
        self.reply(client, head, "200 OK", "Content-Type: image/jpeg", body=next(self.frames))


class Rtsp(Server):
    """H.264 in RTP, interleaved in the connection. `frames` are access units, as `h264` makes them."""

    scheme = "rtsp"

    def answer(self, client, head):
        match head.split()[0]:
            case "DESCRIBE":
                media = "m=video 0 RTP/AVP 96\na=rtpmap:96 H264/90000\na=fmtp:96 packetization-mode=1\n"
                sdp = f"v=0\no=- 0 0 IN IP4 127.0.0.1\ns=camera\nt=0 0\n{media}a=control:track\n"
                self.reply(client, head, "200 OK", "Content-Type: application/sdp", body=sdp.encode())
            case "SETUP":
                self.reply(
                    client, head, "200 OK", "Session: 1", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1"
                )
            case "PLAY":
                self.reply(client, head, "200 OK", "Session: 1")
                self._play(client)
            case _:
                self.reply(client, head, "200 OK")

    def _play(self, client):
        numbers = itertools.count()
        for count, unit in enumerate(self.stream()):
            payloads = [each for nal in re.split(b"\0?\0\0\1", unit) if nal for each in _fragments(nal)]
            packets = []
            for place, payload in enumerate(payloads, 1):
                kind, stamp = 96 | (place == len(payloads)) << 7, count * 90000 // self.fps
                rtp = struct.pack("!BBHII", 0x80, kind, next(numbers) % 2**16, stamp, 1) + payload
                packets.append(struct.pack("!cBH", b"$", 0, len(rtp)) + rtp)
            client.sendall(b"".join(packets))


def _fragments(nal):
    """RFC 6184's FU-A."""
    if len(nal) <= RTP_PAYLOAD + 1:
        return [nal]
    starts = range(1, len(nal), RTP_PAYLOAD)
    return [
        bytes([nal[0] & 0xE0 | 28, (start == 1) << 7 | (start == starts[-1]) << 6 | nal[0] & 0x1F])
        + nal[start : start + RTP_PAYLOAD]
        for start in starts
    ]


def h264(images, fps=20, **options):
    """One access unit for each RGB image, of which only the first is a key frame."""
    encoder, units = av.CodecContext.create("libx264", "w"), []
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "sc_threshold": "0", **options}
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, fps), 1
    encoder.framerate = Fraction(fps)
    for number, image in enumerate(images):
        if not number:
            encoder.height, encoder.width = image.shape[:2]
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        frame.pts = number
        units += map(bytes, encoder.encode(frame))
    return units


def after(seconds, frames):
    """Nothing at all is sent for that long."""
    time.sleep(seconds)
    yield from frames
