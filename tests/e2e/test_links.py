"""Each link within the manual must lead to a file, and to a heading if it names one."""

import re
from pathlib import Path

from support import ROOT, run

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("tests/*/README.md"), *ROOT.glob("docs/**/*.md")]


def prose(page: Path) -> str:
    return re.sub(r"^(```+).*?^\1$", "", page.read_text(), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links() -> None:
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page))]
    assert links
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(page, link)] == []


def test_pages_that_other_files_name() -> None:
    mentions = run(
        "git", "grep", "--only-matching", "-I", "-E", r"(^|[^/a-z])docs/[a-z/-]+\.md(#[a-z_-]+)?"
    ).splitlines()
    assert mentions
    assert [line for line in mentions if not resolves(ROOT / "README.md", line[line.rindex("docs/") :])] == []
