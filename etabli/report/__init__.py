"""The figures, the HTML report and the monitoring page. No metric is computed here."""
