release: python manage.py migrate --no-input
web: gunicorn crawlmgr.wsgi --bind ${HOST:-0.0.0.0}:${PORT:-8000} --workers ${WEB_CONCURRENCY:-2} --threads ${CRAWLMGR_WEB_THREADS:-8} --no-control-socket
beat: celery --app crawlmgr.celery worker --beat --queues tick --pool threads --concurrency 1 --hostname beat-$$@%h
fetcher: celery --app crawlmgr.celery worker --queues fetch --pool threads --concurrency 256 --hostname fetcher-$$@%h
processor: celery --app crawlmgr.celery worker --queues process --pool prefork --hostname processor-$$@%h
