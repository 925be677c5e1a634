"""Finds links that lead nowhere, and pages that the contents leave out."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

from pages import line_at, prose


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    seen = Counter()
    for heading in re.findall(r"(?m)^#+ +(.*\S)", prose(page)):
        name = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page):
    """(line, file, anchor) for each link within the project."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.finditer(r"\]\(([^)\s]+)[^)]*\)", text):
        address = urlsplit(link[1])
        if not address.scheme:
            target = page.parent / unquote(address.path) if address.path else page
            yield line_at(text, link.start()), target.resolve(), address.fragment


def broken_links(page):
    for line, target, anchor in links(page):
        if not target.exists():
            yield f"{page}:{line}: there is no file {target}"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"{page}:{line}: {target.name} has no heading #{anchor}"


def unlisted_pages(contents, pages):
    listed = {target for _, target, _ in links(contents)}
    for page in pages:
        if page.resolve() not in listed:
            yield f"{page}: {contents.name} does not link to this page"
