"""Keeps other sites and other machines from using the page's server as a way in."""

import re

from starlette.requests import Request

from lookalike.keys import is_loopback_address
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.web.api import Api


class Gate:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._api_needs_keys = False

    async def admit(self, http: Request) -> str:
        """Returns the visitor's key, which may be empty, for the API to judge."""
        # There are no cookies, and another site cannot set this header without CORS consent.
        bearer = re.fullmatch(r"Bearer ?([!-~]{0,1024})", http.headers.get("authorization", ""))
        if not bearer:
            raise ServiceError(Reason.KEY_REQUIRED, "send the header Authorization: Bearer KEY")
        if not _stays_on_this_machine(http) and not await self._needs_keys():
            problem = "the API has no keys, so the page works only on its machine, at localhost"
            raise ServiceError(Reason.KEY_REQUIRED, problem)
        return bearer[1]

    async def _needs_keys(self) -> bool:
        if not self._api_needs_keys:
            try:
                await self._api.check_key("")
            except ServiceError as error:
                if error.reason is not Reason.KEY_REQUIRED:
                    raise
                self._api_needs_keys = True
        return self._api_needs_keys


def _stays_on_this_machine(http: Request) -> bool:
    """A site that points its own name at 127.0.0.1 gives itself away by the Host header."""
    caller = http.client.host if http.client else ""
    return all(map(is_loopback_address, (http.headers.get("host", ""), f"[{caller}]")))
