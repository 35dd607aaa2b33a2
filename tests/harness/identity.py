"""An OpenID provider on loopback, whose tokens Unity Catalog exchanges for its own."""

import base64
import json
import subprocess

from harness.proxy import ALWAYS, answer

AUDIENCE = "silt-tests"


def _encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _openssl(*arguments, stdin=b""):
    command = ["openssl", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


class IdentityProvider:
    """Keeps its key in `folder`, and publishes it on `listener`, a Proxy with no server."""

    def __init__(self, folder, listener):
        self.url, self._key = listener.url, folder / "identity.pem"
        _openssl("genrsa", "-out", self._key, "2048")
        modulus = _openssl("rsa", "-in", self._key, "-noout", "-modulus").decode().split("=")[1]
        key = {"kty": "RSA", "kid": "only", "e": "AQAB", "n": _encode(bytes.fromhex(modulus))}
        pages = {
            "openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "keys": {"keys": [key]},
        }
        for path, page in pages.items():
            listener.on("GET", path, answer(200, json.dumps(page)), times=ALWAYS)

    def token_for(self, email):
        parts = {"alg": "RS256", "kid": "only"}, {"iss": self.url, "aud": AUDIENCE, "sub": email}
        signed = ".".join(_encode(json.dumps(part).encode()) for part in parts)
        signature = _openssl("dgst", "-sha256", "-sign", self._key, stdin=signed.encode())
        return f"{signed}.{_encode(signature)}"
