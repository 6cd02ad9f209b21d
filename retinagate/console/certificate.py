"""The self-signed certificate of a console that was given none."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from retinagate.console.address import Address, as_ip
from retinagate.storage.files import make_private_folder, private_file

LIFETIME = timedelta(days=820)  # Apple's devices refuse one of over 825 days
RENEWAL = timedelta(days=30)  # before its end


def own_certificate(folder: Path, address: Address) -> Path:
    """One file with its key. It is kept from start to start, since browsers remember it."""
    path, names = folder / "console.pem", _names(address)
    with suppress(FileNotFoundError, ValueError, x509.ExtensionNotFound):
        kept = x509.load_pem_x509_certificate(path.read_bytes())
        covered = kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if set(names) <= set(covered) and datetime.now(UTC) + RENEWAL < kept.not_valid_after_utc:
            return path
    make_private_folder(folder)
    with private_file(path, replace=True) as file:
        file.write(_made(names))
    return path


def fingerprint(path: Path) -> str:
    return x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def _names(address: Address) -> list[x509.GeneralName]:
    names = [*address.names, "127.0.0.1", *([] if address.host.is_unspecified else [str(address.host)])]
    return [
        x509.IPAddress(ip) if (ip := as_ip(each)) else x509.DNSName(each) for each in dict.fromkeys(names)
    ]


def _made(names: list[x509.GeneralName]) -> bytes:
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - timedelta(days=1)
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "retinagate console")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
