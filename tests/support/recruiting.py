"""What tests of recruiting and payment share."""

import csv
import html
import io
import re
from datetime import timedelta

from django.db.models import F

from studyapp.models import Participant

PID = "?PROLIFIC_PID=5f3a9c&STUDY_ID=s1&SESSION_ID=x"
PROLIFIC = {"recruiter": "prolific", "completed": "DONE1", "declined": "NO2", "full": "FULL3"}
EXIT = "https://app.prolific.com/submissions/complete?cc="
SONA = "https://school.sona-systems.com/webstudy_credit.aspx?experiment_id=1&credit_token=t&survey_code="


def exit_of(page):
    found = re.search(r'class="button" href="(http[^"]+)"', page)
    return found and html.unescape(found[1])


def pass_time(minutes):
    Participant.objects.update(last_seen_at=F("last_seen_at") - timedelta(minutes=minutes))


def payments(researcher):
    text = researcher.get("/studies/small/payments.csv").getvalue().decode()
    return list(csv.DictReader(io.StringIO(text)))


def counts(researcher):
    """The overview's figures by name."""
    live = researcher.get("/studies/small/live/").text
    return {
        name: int(count) for name, count in re.findall(r"<dt>([^<]+)</dt>\s*<dd>\s*(\d+)", live)
    }
