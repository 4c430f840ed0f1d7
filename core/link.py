"""What both ends of the link agree on besides the messages."""

import ipaddress
import re

import zmq

from .errors import SlickwatchError
from .messages import MAX_MESSAGE_BYTES

MIN_CREDIT_BYTES = 2400
HEARTBEAT_S = 0.5


def checked_address(address: str) -> str:
    """The link is neither encrypted nor authenticated, so it stays on this machine."""
    match = re.fullmatch(r"tcp://([^:/\s]+):(\d{1,5}|\*)", address)
    if not match or (match[2] != "*" and int(match[2]) > 65535):
        raise SlickwatchError(f"'{address}' is not an address like tcp://127.0.0.1:5555")
    host = "127.0.0.1" if match[1] == "localhost" else match[1]
    if not _is_loopback(host):
        raise SlickwatchError(f"{address} is beyond this machine, and the link has no encryption; use an SSH tunnel")
    return f"tcp://{host}:{match[2]}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def link_socket(kind: int) -> zmq.Socket:
    socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    return socket
