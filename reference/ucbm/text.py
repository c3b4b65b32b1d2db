"""Escape and quote untrusted text, for a terminal or a report."""


def escape_unprintable(text: str) -> str:
    """Return `text` with every control or invisible character escaped, except the newline."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def quote_text(text: str, limit: int = 80) -> str:
    """Return `text` in quotes, on one line, truncated to `limit` characters."""
    return repr(text[:limit]) + ("…" if len(text) > limit else "")
