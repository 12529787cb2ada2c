import os
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.gateway.harness import gateway
from tests.support.stack import ROTA


def write_certificate(certificate_path, key_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate_path.write_bytes(certificate.public_bytes(pem))
    key_path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


def test_https_works_with_a_trusted_certificate_only(sqlite_stack, tmp_path, workspace):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    write_certificate(certificate, key)
    trust = ssl.create_default_context(cafile=certificate)
    tls = {"tls_cert_file": certificate, "tls_key_file": key}

    def list_teams(url, **variables):
        command = [ROTA, "teams", "list", "--workspace", workspace, "--url", str(url)]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    with gateway(sqlite_stack, tmp_path, verify=trust, **tls) as http:
        trusting = list_teams(http.base_url, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=certificate)
        doubting = list_teams(http.base_url)

    assert (trusting.returncode, trusting.stdout[:8]) == (0, "No teams")
    assert doubting.returncode == 3
    assert [line for line in doubting.stderr.splitlines() if "TLS handshake" not in line] == []
    assert "CERTIFICATE_VERIFY_FAILED" in doubting.stderr
