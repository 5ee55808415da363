from importlib import import_module

from django.apps import AppConfig


class StudyApp(AppConfig):
    name = "studyapp"

    def ready(self) -> None:
        import_module("studyapp.runtime.checks")
