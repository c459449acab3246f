"""The order in which zen sorts ids and paths (JavaScript's en-US collation), on any machine's locale."""

_ORDER = b" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789"
_RANKS = bytes.maketrans(_ORDER, bytes(range(1, len(_ORDER) + 1)))


def collation_key(text: str) -> bytes:
    """Bytes, which are quicker to make and to sort. Lower case comes first among equals."""
    folded, written = text.lower().encode(errors="surrogatepass"), text.encode(errors="surrogatepass")
    return folded.translate(_RANKS) + b"\0" + written.swapcase()
