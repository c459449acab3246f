"""Two quiet themes, in which colour is kept for what has a meaning."""

from typing import Final

from textual.theme import Theme

USUAL_THEME: Final = "dark"
THEMES = (
    Theme(
        name="dark",
        primary="#6ea8e0",
        accent="#d9a866",
        success="#73bf84",
        warning="#e0b354",
        error="#e5707a",
        foreground="#d8dce3",
        background="#15181e",
        surface="#1d2129",
        panel="#272c36",
    ),
    Theme(
        name="light",
        primary="#2a6cb8",
        accent="#b86a14",
        success="#2b9348",
        warning="#c48200",
        error="#d1303f",
        foreground="#1c2128",
        background="#fbfaf7",
        surface="#f1efea",
        panel="#e5e2db",
        dark=False,
    ),
)
