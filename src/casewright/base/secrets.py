"""Masking what looks like a secret in text that was recorded elsewhere."""

import re

MASK = "[secret]"
KNOWN_KEYS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|\b(sk|pk|rk|xox[a-z]|glpat|gh[pousr]|github_pat|hf|npm)[-_][\w-]{16,}"
    r"|\b(AKIA|ASIA)[A-Z0-9]{16}|\bAIza[\w-]{30,}|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|\b\d{8,10}:[\w-]{35}"
)
_WHOLE = re.compile(KNOWN_KEYS + r"|(?<![\w/])(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[A-Za-z0-9]{32,}", re.DOTALL | re.ASCII)
_AFTER_A_NAME = re.compile(
    r"""(?i)((?:password|passwd|pwd|secret|token|api[ _-]?key|access[_-]key|пароль|密码)"""
    r"""\w*["']?\s*(?:[:=：]|\bis\b)\s*"""
    r"""|\bbearer\s+|--(?:password|token|api-key)\s+)("[^"]*"|'[^']*'|\S+)"""
)
_IN_AN_ADDRESS = re.compile(r"(://[^/\s:@]+:)[^\s@]+(?=@)")


def masked(text: str) -> str:
    text = _WHOLE.sub(MASK, text)
    return _IN_AN_ADDRESS.sub(rf"\1{MASK}", _AFTER_A_NAME.sub(rf"\1{MASK}", text))
