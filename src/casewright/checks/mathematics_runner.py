"""A program that answers each line of `[expected, given, timeout]` with a verdict."""

import faulthandler
import json
import re
import sys
from typing import Any


def main() -> None:
    import sympy.physics.units  # noqa: F401  Simplifying imports it, and it reads its own names as text.
    from math_verify import LatexExtractionConfig, parse, verify
    from sympy import Float, Integer
    from sympy.parsing import sympy_parser

    def numeral(text: str, *_: Any, **__: Any) -> Any:
        return Integer(int(text)) if text.isdigit() else Float(text)

    # SymPy reads any text that reaches it with `eval`. The LaTeX grammar only needs it to read numerals.
    sympy_parser.parse_expr = numeral

    def read(text: str) -> Any:
        latex = re.sub(r"(?<!\\)\$|(?<!\\)\\[()\[\]]", "", text).replace("π", "\\pi ").replace("√", "\\sqrt")
        latex = re.sub(r"(?<![\\a-z])(?=(?:sqrt|sin|cos|tan|log|ln|exp|pi)\b)", r"\\", latex)
        latex = re.sub(r"\\sqrt\(([^()]*)\)", r"\\sqrt{\1}", latex)
        return parse(f"$${latex}$$", [LatexExtractionConfig()], "no_fallback", "first_match", parsing_timeout=None)

    verify(read("2x"), read("x+1"), timeout_seconds=None)  # What loads on first use is no part of a comparison's time.
    for line in sys.stdin:
        expected, given, timeout = json.loads(line)
        faulthandler.dump_traceback_later(timeout, exit=True)  # It works on every system, and inside C code.
        if not (key := read(expected)):
            verdict = "bad key"
        elif not (answer := read(given)):
            verdict = "bad answer"
        else:
            verdict = "equal" if verify(key, answer, float_rounding=12, timeout_seconds=None) else "different"
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.write(verdict + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
