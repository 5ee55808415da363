"""Tables as CSV, JSON and XLSX, and zips of them, made piece by piece. Text stays text in each."""
