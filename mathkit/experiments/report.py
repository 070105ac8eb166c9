"""The outcome of a check, as text and as a line in a notebook."""

import sys
from dataclasses import asdict, astuple, dataclass
from html import escape

#: The key of a displayed check's metadata, from which the book builds its table of checks.
METADATA_KEY = "mathkit_check"
FORMULA_CLAIM = "formula"
_STYLE = (
    "border-left:4px solid #009e73;padding:0.2em 0.7em;margin:0.2em 0;font-size:0.9em"
)


class CheckError(AssertionError):
    """A computation disagrees with the result that it checks."""


@dataclass(frozen=True)
class Report:
    """A check's `observed` value, its reference (`against`), and their `comparison`.

    For a bound, `ratio` is 1 if it is attained, and near 0 if it is far from sharp.
    """

    label: str
    claim: str
    observed: str
    against: str
    comparison: str
    ratio: float | None = None

    def __str__(self) -> str:
        claim = f" ({self.claim})" if self.claim else ""
        return f"{self.label}{claim}: observed {self.observed}, {self.against}; {self.comparison}"

    def format_html(self) -> str:
        label, claim, observed, against, comparison = map(escape, astuple(self)[:5])
        return (
            f'<div class="mathkit-check" style="{_STYLE}">'
            f"<strong>✓ <span>{label}</span></strong> {claim}<br>"
            f"observed {observed} · {against} · {comparison}</div>"
        )

    def display_or_raise(self, failure: str | None) -> None:
        """Display the report, or raise a `CheckError` if there is a `failure` message."""
        if failure:
            raise CheckError(f"{self}. Failed: {failure}")
        ipython = sys.modules.get("IPython")
        if ipython is None or ipython.get_ipython() is None:
            print(f"passed {self}")
            return
        bundle = {"text/plain": f"passed {self}", "text/html": self.format_html()}
        ipython.display.display(bundle, raw=True, metadata={METADATA_KEY: asdict(self)})
