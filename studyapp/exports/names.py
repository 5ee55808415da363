"""What a study exports."""

MARK = "design.json"  # also tells which study an export folder is from
ARCHIVE = "export.zip"
PACKAGE = "study.zip"
KINDS = ("pdf", "svg")
FIGURES = tuple(
    f"{name}.{kind}" for name in ("results", "scores", "differences", "concepts") for kind in KINDS
)
EXAMPLES = tuple(f"example.{kind}" for kind in KINDS)
GROUPS = {
    "Data": ("answers.csv", "participants.csv", "questions.csv", "data.xlsx", "data.json"),
    "Results": ("table.tex", "details.tex", "table.md", "methods.md", "results.json"),
    "Figures": (*FIGURES, *EXAMPLES),
    "For checking": ("codebook.csv", "recompute.R", "recompute.py", MARK),
    "For replicating": (PACKAGE,),
}
FILES = tuple(name for names in GROUPS.values() for name in names)
EXPORTS = (*FILES, "psych-ds")
