from django.apps import AppConfig
from django.core import checks

from studyapp.runtime.checks import deployment_problems


class StudyApp(AppConfig):
    name = "studyapp"

    def ready(self) -> None:
        checks.register(deployment_problems, checks.Tags.security, deploy=True)
