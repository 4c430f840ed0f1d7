"""What both ends of the link agree on besides the messages."""

import ipaddress
import re

import zmq

from .errors import SlickwatchError
from .keys import Keys
from .messages import MAX_MESSAGE_BYTES

DEFAULT_ADDRESS = "tcp://127.0.0.1:5555"
MIN_CREDIT_BYTES = 2400
HEARTBEAT_S = 0.5


def checked_address(address: str, keys: Keys | None = None) -> str:
    """Without keys the link stays on this machine."""
    match = re.fullmatch(r"tcp://([\w.*-]+):(\d{1,5}|\*)", address)
    if not match or (match[2] != "*" and int(match[2]) > 65535):
        raise SlickwatchError(f"'{address}' is not an address like {DEFAULT_ADDRESS}")
    host = "127.0.0.1" if match[1] == "localhost" else match[1]
    if keys is None and not is_loopback(host):
        raise SlickwatchError(f"{address} is beyond this machine, so it needs --keys; 'slickwatch keys' makes them")
    return f"tcp://{host}:{match[2]}"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def link_socket(kind: int, context: zmq.Context | None = None) -> zmq.Socket:
    socket = (context or zmq.Context.instance()).socket(kind)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    return socket
