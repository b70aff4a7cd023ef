import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from crawlmgr.engine.runtime.tuning import tune

tune()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlmgr.settings")

application = get_wsgi_application()
get_resolver().check()  # imports every view now, which the first visitor would otherwise wait for
