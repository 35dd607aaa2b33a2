"""Rules for the proxy that change what Unity Catalog answers."""

import json


def permit_reorganization(request, forward):
    reply = forward(request)
    leave = {"allowed-maintenance-operations": ["DATA_REORGANIZATION"]}
    reply.body = json.dumps(json.loads(reply.body) | leave).encode()
    return reply
