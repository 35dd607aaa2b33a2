"""Google Cloud Storage's XML API, as a front to MinIO.

No emulator serves that API's uploads and conditions. This front holds
requests to the points where Google documents a difference from S3: bearer tokens, GOOG4
signatures, no mixing of x-amz- and x-goog- headers, and the condition that creates a file.
"""

import dataclasses
import hashlib
import hmac
import re

from harness.object_stores import KEY_ID, REGION, SECRET, TOKEN, sdk
from harness.proxy import Proxy, Reply

_SIGNED = re.compile(r"GOOG4-HMAC-SHA256 Credential=(.+?)/(.+), SignedHeaders=(.+), Signature=(.+)")


def _error(status, code):
    return Reply(status, f"<Error><Code>{code}</Code></Error>".encode())


def _signature_holds(request):
    signed = _SIGNED.fullmatch(request.headers.get("authorization", ""))
    if not signed:
        return False
    key_id, scope, names, signature = signed.groups()
    path, _, query = request.target.partition("?")
    lines = [request.method, path, "&".join(sorted(query.split("&")))]
    lines += [f"{name}:{request.headers[name]}" for name in names.split(";")]
    lines += ["", names, hashlib.sha256(request.body).hexdigest()]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"GOOG4{SECRET}".encode()
    text = f"GOOG4-HMAC-SHA256\n{request.headers['x-goog-date']}\n{scope}\n{digest}"
    for step in [*scope.split("/"), text]:
        key = hmac.digest(key, step.encode(), "sha256")
    return key_id == KEY_ID and scope.endswith("/storage/goog4_request") and key.hex() == signature


class GcsFront(Proxy):
    def __init__(self, minio_port):
        super().__init__(minio_port)
        self.tokens = {TOKEN}

    def forward(self, request):
        headers = {k: v for k, v in request.headers.items() if k != "if-none-match"}
        if len({name[:6] for name in headers} & {"x-amz-", "x-goog"}) == 2:
            return _error(400, "ExcessHeaderValues")
        authorization = headers.get("authorization", "")
        if not authorization or authorization.startswith("AWS4"):
            return super().forward(dataclasses.replace(request, headers=headers))
        if authorization.startswith("Bearer "):
            if authorization.removeprefix("Bearer ") not in self.tokens:
                return _error(401, "AuthenticationRequired")
        elif not _signature_holds(request):
            return _error(403, "SignatureDoesNotMatch")

        kept = {k: v for k, v in headers.items() if k in ("host", "range", "content-md5")}
        kept |= {k.replace("goog", "amz"): v for k, v in headers.items() if "x-goog-meta-" in k}
        if "uploadId=" in request.target and "x-goog-if-generation-match" in headers:
            return _error(400, "NotImplemented")
        if headers.get("x-goog-if-generation-match") == "0":
            kept["if-none-match"] = "*"
        path, _, query = request.target.partition("?")
        query = "&".join(p if "=" in p else f"{p}=" for p in query.split("&") if p)
        url = f"{self.url}{path}?{query}"
        signed = sdk("botocore.awsrequest").AWSRequest(request.method, url, kept, request.body)
        keys = sdk("botocore.credentials").Credentials(KEY_ID, SECRET)
        sdk("botocore.auth").S3SigV4Auth(keys, "s3", REGION).add_auth(signed)
        reply = super().forward(dataclasses.replace(request, headers=dict(signed.headers)))
        reply.headers = {
            k.lower().replace("x-amz-meta", "x-goog-meta"): v for k, v in reply.headers.items()
        }
        return reply
