"""From a study's results to figures and to one page. No metric is computed here."""
