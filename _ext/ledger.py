"""A Sphinx extension that lists each result of the book beside the checks that ran on it.

A check leaves its report in the metadata of its notebook output. The ``ledger`` directive
gathers those reports from the executed notebooks, and warns of a result that has none.
"""

import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from statements import address, all_statements

from mathkit.experiments.report import FORMULA_CLAIM, METADATA_KEY, Report

RESULT_KINDS = ("theorem", "lemma", "proposition", "corollary")
RESULT_HEADINGS = ["Result", "Status", "Attained", "Checks"]
MEASUREMENT_HEADINGS = ["Method or example", "Measurements"]
COLUMN_WIDTHS = dict(
    zip(RESULT_HEADINGS + MEASUREMENT_HEADINGS, (24, 10, 12, 54, 30, 70), strict=True)
)
SHOWN_LABEL = re.compile(r"(?<=✓ )<span>([\w-]+)</span>")
logger = logging.getLogger(__name__)


class Placeholder(nodes.General, nodes.Element):
    """Stands for the ledger until every chapter has run."""


class LedgerDirective(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        self.env.metadata[self.env.docname]["has_ledger"] = True
        return [Placeholder()]


def _reports(app: Sphinx) -> dict[str, list[Report]]:
    found = defaultdict(list)
    executed = Path(app.env.mystnb_config.output_folder)  # type: ignore[attr-defined]
    for page in sorted(app.env.found_docs):
        if Path(app.env.doc2path(page)).suffix == ".ipynb":
            notebook = json.loads(
                (executed / f"{page}.ipynb").read_text(encoding="utf-8")
            )
            for cell in notebook["cells"]:
                for output in cell.get("outputs", ()):
                    if fields := output.get("metadata", {}).get(METADATA_KEY):
                        found[fields["label"]].append(Report(**fields))
    return found


def _table(headings: list[str], rows: list[list[list[nodes.Node]]]) -> nodes.table:
    def row(cells: list[list[nodes.Node]]) -> nodes.row:
        return nodes.row("", *(nodes.entry("", *cell) for cell in cells))

    header = row([[nodes.paragraph(text=text)] for text in headings])
    columns = [nodes.colspec(colwidth=COLUMN_WIDTHS[text]) for text in headings]
    group = nodes.tgroup(
        "",
        *columns,
        nodes.thead("", header),
        nodes.tbody("", *map(row, rows)),
        cols=len(headings),
    )
    return nodes.table("", group, classes=["ledger", "colwidths-given", "longtable"])


def _describe(report: Report) -> nodes.paragraph:
    claim = [nodes.emphasis(text=f"{report.claim}: ")] if report.claim else []
    text = f"observed {report.observed}, {report.against}; {report.comparison}"
    return nodes.paragraph("", "", *claim, nodes.Text(text))


def _format_attainment(reports: list[Report]) -> str:
    """Return the highest ratio among the checks of a bound, or a dash if there is none."""
    ratios = [report.ratio for report in reports if report.ratio is not None]
    # A simulated mean can pass an attained bound by its Monte Carlo error.
    return f"{min(max(ratios), 1):.2g}" if ratios else "\N{EN DASH}"


def _ledger(app: Sphinx, page: str, statements: dict[str, Any]) -> list[nodes.Node]:
    reports = _reports(app)
    tables: dict[str, dict[str, list]] = {
        "results": defaultdict(list),
        "measurements": defaultdict(list),
    }
    counts: Counter[str] = Counter()
    for label, statement in statements.items():
        checks = [r for r in reports[label] if not r.claim.startswith(FORMULA_CLAIM)]
        link = nodes.reference(
            text=statement["name"],
            refuri=address(app, page, statement["page"], label),
            internal=True,
        )
        name = nodes.paragraph(
            "", "", link, *(part.deepcopy() for part in statement["title"])
        )
        lines = [*map(_describe, checks)]
        if statement["kind"] in RESULT_KINDS:
            if not checks:
                logger.warning("no check of %s ran", label, location=statement["page"])
            status = "quoted" if statement["quoted"] else "proved"
            texts = (
                [nodes.paragraph(text=text)]
                for text in (status, _format_attainment(checks))
            )
            tables["results"][statement["page"]].append([[name], *texts, lines])
            counts.update(
                {
                    status: 1,
                    "checks": len(checks),
                    "formulas": len(reports[label]) - len(checks),
                }
            )
        elif checks and statement["kind"] != "exercise":
            tables["measurements"][statement["page"]].append([[name], lines])
            counts["measurements"] += len(checks)
    summary = (
        f"The book proves {counts['proved']} results and quotes {counts['quoted']}. This build "
        f"ran {counts['checks']} checks on them, compared mathkit with their formulas "
        f"{counts['formulas']} times, and made {counts['measurements']} measurements."
    )
    content: list[nodes.Node] = [nodes.paragraph(text=summary)]
    for kind, headings in [
        ("results", RESULT_HEADINGS),
        ("measurements", MEASUREMENT_HEADINGS),
    ]:
        for chapter, rows in tables[kind].items():
            title = f"{kind.capitalize()}: {app.env.titles[chapter].astext()}"
            content += [nodes.rubric(text=title), _table(headings, rows)]
    return content


def resolve(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Fill in the ledger, and turn the label that a check shows into a numbered link."""
    statements = all_statements(app)

    def link(match: re.Match[str]) -> str:
        if match[1] not in statements:
            logger.warning(
                "a check names the unknown label %s", match[1], location=page
            )
            return match[0]
        statement = statements[match[1]]
        uri = address(app, page, statement["page"], match[1])
        return f'<a href="{uri}">{statement["name"]}</a>'

    for raw in doctree.findall(nodes.raw):
        if "mathkit-check" in raw.astext():
            raw[:] = [nodes.Text(SHOWN_LABEL.sub(link, raw.astext()))]
    for placeholder in list(doctree.findall(Placeholder)):
        placeholder.replace_self(_ledger(app, page, statements))


def ledger_pages(app: Sphinx, env: Any) -> list[str]:
    """Name the pages to write again whenever any chapter has changed."""
    pages = [page for page, data in env.metadata.items() if data.get("has_ledger")]
    for page in pages:  # the titles bring formulas, which need MathJax
        env.get_domain("math").data["has_equations"][page] = True
    return pages


def setup(app: Sphinx) -> dict[str, Any]:
    os.environ["TQDM_DISABLE"] = (
        "1"  # the kernels inherit it, so pages get no progress bar
    )
    app.setup_extension("statements")
    app.add_directive("ledger", LedgerDirective)
    app.connect("doctree-resolved", resolve)
    app.connect("env-updated", ledger_pages)
    return {"parallel_read_safe": True}
