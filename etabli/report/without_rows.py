"""`evaluate.show_rows: false`: results with nothing that is one row's, for a page to pass on."""

import copy

from etabli.core.results import Results

SMALLEST_GROUP = 10
WITHHELD = "`etabli run` prints the details."


def without_rows(results: Results) -> Results:
    """Findings and notes quote cells, and a coefficient may be that of one row's label or word."""
    results = copy.deepcopy(results)
    tables, audit = results.tables, results.audit
    tables["listings"] = [one for one in tables["listings"] if not one.get("shows_rows", True)]
    audit["notes"] = []
    for finding in audit["findings"]:
        where = f"In {finding['column']}. " if finding["column"] else ""
        finding["message"] = where + WITHHELD
    entries = list(results.board["models"].values())
    for entry in [*entries, *(own for one in entries for own in one.get("targets", {}).values())]:
        for table in entry.get("groups", {}).values():
            groups = table["values"].items()
            table["values"] = {name: one for name, one in groups if one["size"] >= SMALLEST_GROUP}
    return results
