"""What a study exports."""

MARK = "design.json"  # also tells which study an export folder is from
ARCHIVE = "export.zip"
FIGURES = ("scores", "differences", "concepts")
GROUPS = {
    "Data": ("answers.csv", "participants.csv", "questions.csv", "data.xlsx", "data.json"),
    "Results": ("table.tex", "table.md", "methods.md", "results.json"),
    "Figures": tuple(f"{name}.{kind}" for name in FIGURES for kind in ("pdf", "svg")),
    "For checking": ("codebook.csv", "recompute.R", "recompute.py", MARK),
}
FILES = tuple(name for names in GROUPS.values() for name in names)
EXPORTS = (*FILES, "psych-ds")
