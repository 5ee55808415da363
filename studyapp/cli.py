"""The `conceptmatch` command."""

import gc
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

OVERVIEW = """\
usage: conceptmatch COMMAND [--help]

  demo             extract sample concepts, publish a study and serve it
  init             prepare or upgrade the data folder
  serve            run the web server, where all that follows can be done too
  add_researcher   create an account, or reset its password
  import_concepts  import bundles or plain folders, loose or zipped
  create_study     draw a pool of questions
  audit_study      check the rules that keep a study valid
  publish_study    freeze a study and open it to players
  simulate         fill a rehearsal study with simulated players
  analyze          print the verdict, the table and its tests
  power            plan the number of players and questions
  export           write the data, results, figures, scripts and study.zip
  import_study     make a draft with the very questions of a study.zip

  backup           write everything to one file
  restore          fill an empty data folder from a backup
  check --deploy   name settings that are unsafe on the internet

`conceptmatch help` also lists Django's own commands."""


def main() -> None:
    gc.set_threshold(50_000)  # the default collects over and over while libraries load
    os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.settings"
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(OVERVIEW)
        return
    try:
        import studyapp.settings  # noqa: F401 - Django would hide its errors behind a traceback
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line(sys.argv)
