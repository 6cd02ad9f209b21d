import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# An inline link or picture, a reference's definition, and an HTML attribute.
LINK = re.compile(r'\]\(<?([^\s)>]+)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"', re.MULTILINE)


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them: a repeated heading gets a number."""
    headings = re.findall(r"(?m)^#+ +(.*?) *$", re.sub(r"\]\([^)]*\)", "]", prose(page)))
    names = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def broken_links(page):
    for found in LINK.finditer(re.sub(r"`[^`\n]*`", "", prose(page))):
        link = urlsplit(found[found.lastindex])
        if link.scheme or link.netloc:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        has_anchor = link.fragment and target.suffix == ".md"
        if not target.exists() or (has_anchor and unquote(link.fragment) not in anchors(target)):
            yield link.geturl()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# 2. The `[camera]`\n```sh\n# comment\n[code](none.md)\n```\n"
        "[good](#2-the-camera) [good](page.md#2-the-camera) [outside](https://example.org/none)\n"
        '[bad](#comment) [`bad`](none.md) ![bad](none.png) <img src="none.jpg">\n'
    )
    assert list(broken_links(page)) == ["#comment", "none.md", "none.png", "none.jpg"]
