"""The dark and the light theme."""

from textual.theme import Theme

DARK = Theme(
    name="dialin-dark",
    primary="#5fb3f0",
    secondary="#8c9cf5",
    accent="#f5b453",
    success="#62d196",
    warning="#f5b453",
    error="#f5788a",
    foreground="#dde3ec",
    background="#12161d",
    surface="#1a202a",
    panel="#262e3c",
    variables={"rule": "#3a4558", "band": "#1b3a30", "block-cursor-text-style": "bold"},
)
LIGHT = Theme(
    name="dialin-light",
    primary="#1568b3",
    secondary="#5156c2",
    accent="#b35c00",
    success="#17824a",
    warning="#b36b00",
    error="#c42b45",
    foreground="#1d2430",
    background="#fafbfc",
    surface="#eff2f6",
    panel="#dde3eb",
    dark=False,
    variables={"rule": "#aab4c3", "band": "#d3f0de", "block-cursor-text-style": "bold"},
)
