"""Reading of tables in any format and dialect into typed columns."""
