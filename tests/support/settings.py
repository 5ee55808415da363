"""The real settings, on a throwaway data folder whatever the environment names."""

import os
import tempfile

_folder = tempfile.TemporaryDirectory(prefix="conceptmatch-tests-")
os.environ.update(CONCEPTMATCH_DATA=_folder.name, CONCEPTMATCH_URL="")
os.environ["DATABASE_URL"] = os.environ.get("CONCEPTMATCH_TEST_DATABASE_URL", "")

from studyapp.settings import *  # noqa: E402, F403
from studyapp.settings import DATA_DIR, DATABASES, SECRET_FILE, SECRET_KEY  # noqa: E402

SECRET_FILE.write_text(SECRET_KEY)
if not os.environ["DATABASE_URL"]:
    # A file, not memory: locking and concurrency must be the real thing.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
WORK_IN_BACKGROUND = False  # another process could not see into a test's transaction
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
