import re

from lookalike_services.core.errors import Reason
from tests.tools import ROOT


def test_the_contract_lists_every_reason_under_its_status_code():
    contract = (ROOT / "protos/lookalike/v1/errors.proto").read_text()
    documented = {}
    for code, rest in re.findall(r"^//   ([A-Z_]*) +([A-Z].*)$", contract, re.MULTILINE):
        current = code or list(documented.values())[-1]
        documented |= dict.fromkeys(re.findall(r"[A-Z_]{4,}", rest), current)
    assert documented == {reason.name: reason.code.name for reason in Reason}
