"""Django's settings. The variables that adjust them are listed in docs/deployment.md."""

import secrets
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()

DATA_DIR = Path(env.str("CONCEPTMATCH_DATA", "") or "conceptmatch-data").expanduser().resolve()
SECRET_FILE = DATA_DIR / "secret_key"
TILE_DIR = DATA_DIR / "tiles"
LOCALE_PATHS = [DATA_DIR / "locale"]
PUBLIC_URL = env.str("CONCEPTMATCH_URL", "").rstrip("/")
WORK_IN_BACKGROUND = True
PUBLIC_REQUEST_BYTES = 8 * 1024  # the most that anyone may send without signing in
QUESTIONNAIRE_BYTES = 64 * 1024  # but for a page of questions, with free text in any script
PROLIFIC_KEYS_URL = (
    env.str("CONCEPTMATCH_PROLIFIC_KEYS_URL", "")
    or "https://api.prolific.com/.well-known/study/jwks.json"
)


def _whole_number(variable: str, default: int) -> int:
    text = env.str(variable, "") or str(default)
    if not (text.isdecimal() and 1 <= int(text) <= 10**6):
        raise ImproperlyConfigured(f"{variable} must be from 1 to 1000000.")
    return int(text)


STARTS_PER_MINUTE = _whole_number("CONCEPTMATCH_STARTS_PER_MINUTE", 2000)  # for each study
STALL_SECONDS = _whole_number("CONCEPTMATCH_STALL_SECONDS", 60)  # until a transfer is given up

# A wheel carries templates/, static/ and fixtures/ inside the package; a checkout, beside it.
_PACKAGE = Path(__file__).resolve().parent
ASSET_DIR = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DEBUG = False
try:
    SECRET_KEY = SECRET_FILE.read_text().strip()
except FileNotFoundError, NotADirectoryError:
    SECRET_KEY = secrets.token_urlsafe(50)  # until `init` has stored one
except OSError as error:
    raise ImproperlyConfigured(f"{error}. Run this as the user who owns {DATA_DIR}.") from error

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    _is_bare = PUBLIC_URL in (f"http://{_public.netloc}", f"https://{_public.netloc}")
    if not (_public.hostname and _is_bare):
        raise ImproperlyConfigured("CONCEPTMATCH_URL must look like https://study.example.org")
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
SILENCED_SYSTEM_CHECKS = [
    # HSTS for subdomains, and preloading, would bind sites that are not this one.
    "security.W005",
    "security.W021",
    "axes.W006",  # it asks to lock out by address, and none is ever kept
]

_database: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "db.sqlite3",
}
if _url := env.str("DATABASE_URL", ""):
    if not _url.startswith(("postgres://", "postgresql://", "sqlite:///")):
        raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host/name")
    _database = env.db_url_config(_url)
if _database["ENGINE"].endswith("sqlite3"):
    _database["ENGINE"] = "studyapp.runtime.sqlite"
    _database["OPTIONS"] = {
        # FULL, and on macOS fullfsync: a commit is on the disk before its answer is acknowledged.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; "
        "PRAGMA secure_delete=ON",
        # Writers queue at BEGIN; a lock upgraded later would fail at once instead.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
else:
    _database["OPTIONS"] = {"connect_timeout": 5, **_database.get("OPTIONS", {})}
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "studyapp",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
]
MIDDLEWARE = [
    "studyapp.middleware.health.health_by_any_name",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "studyapp.middleware.policy.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # These two come before the CSRF check, which reads the request's body.
    "studyapp.middleware.login.LoginRequired",
    "studyapp.middleware.sizes.SizeLimit",
    "studyapp.middleware.failures.FailurePages",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "studyapp.urls"
CSRF_FAILURE_VIEW = "studyapp.middleware.error_pages.expired_form"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # no collectstatic step
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

AUTH_USER_MODEL = "studyapp.Account"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "studies"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_LOCKOUT_CALLABLE = "studyapp.middleware.error_pages.locked_out"
AXES_CLIENT_IP_CALLABLE = "studyapp.runtime.logs.no_address"
AXES_USERNAME_CALLABLE = "studyapp.runtime.known_browsers.lockout_name"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False

DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 100
FILE_UPLOAD_HANDLERS = ["studyapp.runtime.uploads.NamelessUploadHandler"]
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    }
}

LANGUAGE_CODE = "en"
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "private": {
            "()": "studyapp.runtime.logs.HideTokens",
            "fmt": "%(asctime)s %(levelname)s %(message)s",
        }
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "private"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "loggers": {
        "django": {"handlers": ["stderr"], "level": "ERROR"},
        "studyapp": {"handlers": ["stderr"], "level": "INFO"},
        # It would log what was typed as a name, which is now and then a password.
        "axes": {"handlers": ["nowhere"], "propagate": False},
    },
}

URLIZE_ASSUME_HTTPS = True  # for a bare address in a researcher's text
