"""The words of some rules, read one after another."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from lookalike_services.core.errors import Reason, ServiceError

# A comment starts with "# ", and a colour with "#" alone.
_COMMENT = re.compile(r"#(\s.*|$)")
_TOKEN = re.compile(r"#\w+|-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)|[^\W\d]+|[^\s\ufeff\u200b]")
_NUMBER = re.compile(r"-?[0-9.]*[0-9][0-9.]*")
_LONGEST_NUMBER = 30
_SPELLINGS = {
    "center": "middle",
    "centre": "middle",
    "color": "colour",
    "colorfulness": "colourfulness",
    "gray": "grey",
    "otherwise": "else",
    "percent": "%",
}


class Tokens:
    def __init__(self, text: str) -> None:
        plain = unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")
        found = [
            (_SPELLINGS.get(word, word), line)
            for line, content in enumerate(plain.splitlines(), 1)
            for word in _TOKEN.findall(_COMMENT.sub("", content))
        ]
        self._words = [word for word, _ in found]
        self._lines = [line for _, line in found] or [1]
        self._at = 0

    @property
    def next(self) -> str:
        """Empty at the end."""
        return "".join(self._words[self._at : self._at + 1])

    def sees(self, phrase: str) -> bool:
        words = phrase.split()
        return self._words[self._at : self._at + len(words)] == words

    def take(self, *phrases: str) -> str:
        """Steps over the first of these phrases that comes next, and returns it or nothing."""
        phrase = next(filter(self.sees, phrases), "")
        self._at += len(phrase.split())
        return phrase

    def expect(self, phrase: str, purpose: str) -> None:
        if not self.take(phrase):
            raise self.expected(f"{phrase!r} {purpose}")

    def number(self) -> float:
        if not _NUMBER.fullmatch(self.next) or len(self.next) > _LONGEST_NUMBER:
            raise self.expected("a number")
        return float(self.take(self.next))

    def expected(self, what: str, choices: Iterable[str] = ()) -> ServiceError:
        found = repr(self.next[:40]) if self.next else "the end of the rules"
        near = get_close_matches(self.next[:40], list(choices), n=1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        return self._mistake(self._at, f"expected {what}, but found {found}{hint}")

    def mistake(self, cause: str) -> ServiceError:
        """In what was just read."""
        return self._mistake(max(self._at - 1, 0), cause)

    def _mistake(self, position: int, cause: str) -> ServiceError:
        line = self._lines[min(position, len(self._lines) - 1)]
        return ServiceError(Reason.INVALID_RULES, f"line {line}: {cause}")
