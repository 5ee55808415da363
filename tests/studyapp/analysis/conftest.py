import io
import json

import pandas as pd
import pytest
from django.core.management import call_command


@pytest.fixture
def run_on(tmp_path):
    """Runs a command on a table: a data frame, the text of a CSV file, or a path."""

    def run(command, table, *options):
        path = tmp_path / "answers.csv"
        if isinstance(table, pd.DataFrame):
            table.to_csv(path, index=False)
        elif isinstance(table, str):
            path.write_text(table, encoding="utf-8", newline="")
        else:
            path = table
        output = io.StringIO()
        call_command(command, "--csv", str(path), *map(str, options), stdout=output)
        return output.getvalue()

    return run


@pytest.fixture
def report_of(run_on):
    return lambda table, *options: json.loads(run_on("analyze", table, "--json", *options))
