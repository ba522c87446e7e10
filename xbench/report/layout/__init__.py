"""Which blocks, tables and charts a report has, and in what order."""
