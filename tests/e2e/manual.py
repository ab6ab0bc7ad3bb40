"""Finds the manual's commands that are marked for the lab. `docs/development.md` describes the marks."""

import re
from dataclasses import dataclass

MORE = "...\n"
BLOCK = re.compile(
    r"^<!-- (?:test: lab(?P<options>[^\n]*)|file: (?P<file>\S+)) -->\n```\w+\n(?P<body>.*?)^```\n"
    r"(?P<output>(?:\n(?P<fence>```+)text\n(?P<shown>.*?)^(?P=fence)\n)?)",
    re.M | re.S,
)
# What differs from one run to the next.
VARYING = [
    r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    r"\w{3} \w{3} +\d+ [\d:]{8} \d{4}",
    r"\b(?:\d+[hms])+\b",
    r"\b(?:once|twice|\d+ (?:times|requests?))\b",
    r"(?<=Read )[\d,]+",
    r"-[bcdfghjklmnpqrstvwxz2456789]{5,10}\b",
    r"(?<=\} )\d+$",
]


@dataclass(frozen=True)
class Block:
    """Commands with the output that the page shows, or else a `file` to write."""

    body: str
    file: str | None
    status: int
    retries: bool
    shown: str
    place: tuple[int, int]

    def excerpt(self, printed: str) -> str:
        """As many paragraphs as the page means to show."""
        paragraphs, wanted = printed.split("\n\n"), self.shown.count("\n\n") + 1
        if not self.shown.endswith(MORE) or len(paragraphs) <= wanted:
            return printed
        return "\n\n".join(paragraphs[:wanted]) + "\n" + MORE


def blocks(page: str) -> list[Block]:
    def block(found: re.Match[str]) -> Block:
        options = (found["options"] or "").split()
        status = 1 if "status=1" in options else 0
        return Block(
            found["body"], found["file"], status, "retry" in options, found["shown"] or "", found.span("output")
        )

    return [block(found) for found in BLOCK.finditer(page)]


def steady(output: str) -> str:
    """Without what varies, and without line breaks, which move with its length."""
    return re.sub("|".join(VARYING), "*", " ".join(output.split()))


def rewritten(page: str, outputs: dict[Block, str]) -> str:
    for block in sorted(outputs, key=lambda block: block.place, reverse=True):
        start, end = block.place
        page = page[:start] + (f"\n```text\n{outputs[block]}```\n" if outputs[block] else "") + page[end:]
    return page
