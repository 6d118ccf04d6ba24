"""Removing what could reveal one row from the results, for a report that is passed on."""

import copy

from etabli.core.results import Results

SMALLEST_GROUP = 10
WITHHELD = "`etabli run` prints the details."


def without_rows(results: Results) -> Results:
    """Return a copy of the results without listings of rows, the audit's messages or small groups.

    Findings and notes quote cells. Coefficients stay, except those of rare categories and words.
    """
    results = copy.deepcopy(results)
    tables, audit = results.tables, results.audit
    listings = (listing.get("harmless", listing) for listing in tables["listings"])
    tables["listings"] = [listing for listing in listings if not listing.get("shows_rows", True)]
    tables.pop("coming", None)
    audit["notes"] = []
    for finding in audit["findings"]:
        where = f"In {finding['column']}. " if finding["column"] else ""
        finding["message"] = where + WITHHELD
    entries = list(results.board["models"].values())
    for entry in [
        *entries,
        *(target for model in entries for target in model.get("targets", {}).values()),
    ]:
        for table in entry.get("groups", {}).values():
            groups = table["values"].items()
            table["values"] = {
                name: group for name, group in groups if group["size"] >= SMALLEST_GROUP
            }
    return results
