"""Pages that a stock gRPC client can receive."""

from collections.abc import Iterable, Iterator

from google.protobuf.message import Message

from lookalike_services.core import limits
from lookalike_services.core.errors import ServiceError, check_limit
from lookalike_services.orchestrator.checks import invalid


def page_size(asked: int, default: int = 100, most: int = limits.PAGE_ITEMS) -> int:
    if asked < 0:
        raise invalid("page_size cannot be negative")
    check_limit("page_size", asked, most)
    return asked or default


def offset_of(page_token: str) -> int:
    if not page_token:
        return 0
    if not (page_token.isdecimal() and len(page_token) < 12):
        raise foreign_token()
    return int(page_token)


def foreign_token() -> ServiceError:
    return invalid("this page_token is not from this call")


def in_replies[Item: Message](items: Iterable[Item]) -> Iterator[list[Item]]:
    """Splits items into lists that each fit in one reply."""
    reply: list[Item] = []
    size = 0
    for item in items:
        size += item.ByteSize()
        if reply and size > limits.REPLY_BYTES:
            yield reply
            reply, size = [], item.ByteSize()
        reply.append(item)
    if reply:
        yield reply


def first_reply[Item: Message](items: Iterable[Item]) -> list[Item]:
    return next(in_replies(items), [])
