"""The order in which zen sorts ids and paths (JavaScript's en-US collation), on any machine's locale."""

_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789"
_RANKS = str.maketrans({character: chr(rank + 1) for rank, character in enumerate(_ORDER)})


def collation_key(text: str) -> tuple[str, str]:
    return text.lower().translate(_RANKS), text.swapcase()
