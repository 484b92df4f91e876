"""Turns the page's HTTP requests into calls of the public API."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from lookalike.v1.images_pb2 import GetThumbnailRequest
from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError, check_limit
from lookalike_services.runtime.peers import LONGEST_CALL_SECONDS
from lookalike_services.web.api import METHODS, USUAL_SECONDS, Api
from lookalike_services.web.gate import Gate

JSON_BYTES = 4 * limits.MIB
# A longer body is read only once its key is known to be good.
UNCHECKED_BYTES = 256 * limits.KIB
THUMBNAILS_PER_REQUEST = 24

_HTTP_STATUS = {
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


class Bridge:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._gate = Gate(api)

    async def call(self, http: Request) -> Response:
        """The body is a line of JSON, and then the bytes of the field that `?file=` names."""
        key = await self._gate.admit(http)
        name = http.path_params["method"]
        if name not in METHODS:
            raise ServiceError(Reason.INVALID_REQUEST, f"there is no method {name}")
        text, _, file = (await self._body(http, key)).partition(b"\n")
        request = _parsed(text, GetMessageClass(METHODS[name].input_type)())
        if path := http.query_params.get("file"):
            _attach(file, request, path)
        if METHODS[name].server_streaming:
            lines = _json_lines(self._api.replies(name, request, key, _seconds(http)))
            return StreamingResponse(lines, media_type="application/x-ndjson")
        return JSONResponse(_plain(await self._api.reply(name, request, key, _seconds(http))))

    async def thumbnails(self, http: Request) -> Response:
        """Answers lines of requests with each JPEG after its length in 4 bytes, or 0 if none."""
        key = await self._gate.admit(http)
        lines = (await self._body(http, key)).split(b"\n", THUMBNAILS_PER_REQUEST)
        check_limit("thumbnails in a request", len(lines), THUMBNAILS_PER_REQUEST)
        requests = [_parsed(line, GetThumbnailRequest()) for line in lines]

        async def framed(request: GetThumbnailRequest) -> bytes:
            try:
                reply = await self._api.reply("GetThumbnail", request, key, _seconds(http))
                jpeg: bytes = reply.jpeg
            except ServiceError as error:
                if not error.reason.is_callers_fault:
                    raise
                jpeg = b""
            return len(jpeg).to_bytes(4) + jpeg

        frames = await asyncio.gather(*map(framed, requests))
        return Response(b"".join(frames), media_type="application/octet-stream")

    async def _body(self, http: Request, key: str) -> bytes:
        if "content-length" not in http.headers or "transfer-encoding" in http.headers:
            raise ServiceError(Reason.INVALID_REQUEST, "a request must state its length")
        length = int(http.headers["content-length"])
        check_limit("bytes in a request", length, limits.IMAGE_BYTES + JSON_BYTES)
        if length > UNCHECKED_BYTES:
            await self._api.check_key(key)
        return await http.body()


def refusal(_http: Request, error: Any) -> Response:
    return JSONResponse(_failure(error), _HTTP_STATUS.get(error.reason.code, 400))


def _seconds(http: Request) -> int:
    """How long the page will wait for this call."""
    wanted = http.headers.get("x-timeout-seconds", str(USUAL_SECONDS))
    if not re.fullmatch(r"[1-9][0-9]{0,8}", wanted):
        raise ServiceError(Reason.INVALID_REQUEST, "X-Timeout-Seconds must be a positive integer")
    return min(int(wanted), LONGEST_CALL_SECONDS)


def _failure(error: ServiceError) -> dict[str, Any]:
    return {"failure": _plain(error.failure())}


def _parsed(text: bytes, request: Any) -> Any:
    check_limit("bytes of JSON in a request", len(text), JSON_BYTES)
    try:
        return json_format.Parse(text, request)
    except (json_format.ParseError, UnicodeError) as error:
        raise ServiceError(Reason.INVALID_REQUEST, str(error)[:300]) from None


def _attach(file: bytes, message: Any, path: str) -> None:
    """Sets the field at a path such as `images.0.data`."""
    *parents, last = path.split(".")
    try:
        for step in parents:
            message = (
                message[int(step)] if step.isdigit() else getattr(message, _field(message, step))
            )
        setattr(message, _field(message, last), file)
    except AttributeError, LookupError, TypeError, ValueError:
        raise ServiceError(Reason.INVALID_REQUEST, f"{path} cannot hold a file") from None


def _field(message: Any, name: str) -> Any:
    """Only the contract's own names may reach getattr and setattr."""
    return message.DESCRIPTOR.fields_by_name[name].name


def _plain(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(message, always_print_fields_with_no_presence=True)


async def _json_lines(replies: AsyncIterator[Message]) -> AsyncIterator[str]:
    try:
        async for reply in replies:
            yield json.dumps(_plain(reply)) + "\n"
    except ServiceError as error:
        yield json.dumps(_failure(error)) + "\n"
