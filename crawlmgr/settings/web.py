"""The apps, and the admin and API that they serve."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from crawlmgr.config.environment import env, number
from crawlmgr.engine.version import __version__
from crawlmgr.settings.core import CELERY_BROKER_URL, LOGGING

INSTALLED_APPS = [
    "sites",
    "analytics",
    "stages",
    "crawlmgr.accounts",
    "crawlmgr.notifications",
    "crawlmgr.system",
    "crawlmgr.web",
    "crawlmgr.web.apps.Unfold",
    "crawlmgr.web.apps.Admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_celery_beat",
    "drf_spectacular_sidecar",
]

# The wheel carries these inside the package.
_package = Path(__file__).parent.parent
PACKAGES_FOLDER = _package.parent
TEMPLATE_FOLDER, PROCFILE = (
    _package / name if (_package / name).exists() else PACKAGES_FOLDER / name for name in ("templates", "Procfile")
)

ROOT_URLCONF = "crawlmgr.urls"
WSGI_APPLICATION = "crawlmgr.wsgi.application"
MIDDLEWARE = [
    "crawlmgr.web.middleware.PlainLoopback",
    "django.middleware.security.SecurityMiddleware",
    "crawlmgr.web.middleware.Safeguards",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["crawlmgr.web.formatting"],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # straight from the packages, so there is nothing to collect

_loggers: Any = LOGGING["loggers"]
_loggers["django.request"] = {"level": "ERROR"}  # a 403 or 404 is no news, and would come with a traceback

# Security

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*filter(None, map(str.strip, env.list("CRAWLMGR_ALLOWED_HOSTS", default=[]))), *LOOPBACK_HOSTS]
_https = env.bool("CRAWLMGR_HTTPS", bool(CELERY_BROKER_URL))  # by a proxy that sets X-Forwarded-Proto and -For
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
SECURE_HSTS_SECONDS = 31_536_000 if _https else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)/?$"]
# Cookies know no ports, so on loopback the usual names would clash with other Django sites.
SESSION_COOKIE_NAME = "crawlmgr_session"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "admin:login"

AXES_FAILURE_LIMIT = int(number("LOGIN_ATTEMPTS", 5))
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # together, so that a stranger cannot lock a user out
AXES_CLIENT_IP_CALLABLE = "crawlmgr.web.middleware.client_address"
AXES_LOCKOUT_CALLABLE = "crawlmgr.web.errors.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_VERBOSE = False
AXES_ENABLE_ADMIN = False

# The admin

_BLUES = {50: "97% .014", 100: "93% .032", 200: "88% .059", 300: "81% .105", 400: "71% .165", 500: "62% .214"}
_BLUES |= {600: "55% .245", 700: "49% .243", 800: "42% .199", 900: "38% .146", 950: "28% .091"}
UNFOLD = {
    "SITE_TITLE": "crawlmgr",
    "SITE_HEADER": "crawlmgr",
    "SITE_SYMBOL": "hub",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}crawlmgr/icon.svg"}],
    "SHOW_HISTORY": False,
    "STYLES": [f"{STATIC_URL}crawlmgr/{name}.css" for name in ("parts", "pages")],
    "SCRIPTS": [f"{STATIC_URL}crawlmgr/{name}.js" for name in ("admin", "forms")],
    "COLORS": {"primary": {str(weight): f"oklch({shade} 262)" for weight, shade in _BLUES.items()}},
    "SIDEBAR": {"navigation": "crawlmgr.web.menu.navigation"},
}

# The API

API_REQUESTS_PER_MINUTE = int(number("API_REQUESTS_PER_MINUTE", 3000))
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "crawlmgr.web.api.access.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["crawlmgr.web.api.access.HasRole"],
    "DEFAULT_THROTTLE_CLASSES": ["crawlmgr.web.api.access.Throttle"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "crawlmgr.web.api.pagination.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "crawlmgr.web.api.errors.handle",
    "UNICODE_JSON": False,  # an error may quote a lone surrogate, which UTF-8 cannot hold
}
SPECTACULAR_SETTINGS = {
    "TITLE": "crawlmgr",
    "DESCRIPTION": "Send `Authorization: Token ...`. The admin's page API tokens makes one.",
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": REST_FRAMEWORK["DEFAULT_PERMISSION_CLASSES"],
    # Without the hook that names enums: most are called `status`, and read better in place.
    "POSTPROCESSING_HOOKS": ["crawlmgr.web.api.schema.complete"],
}

WEB_THREADS = int(number("WEB_THREADS", 8))  # of each web process, as its server is started
AGENTS_ALLOW_PRIVATE = env.bool("CRAWLMGR_AGENTS_ALLOW_PRIVATE", False)
