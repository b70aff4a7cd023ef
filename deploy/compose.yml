# The whole fleet on one machine. docs/deployment.md explains it; the values come from .env, after example.env.
name: crawlmgr

x-logging: &logging  # by default, Docker's logs grow until the disk is full
  driver: json-file
  options: {max-size: 20m, max-file: "5"}

x-crawlmgr: &crawlmgr
  image: crawlmgr
  pull_policy: never  # `release` builds it
  init: true
  logging: *logging
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: crawlmgr.env  # any further CRAWLMGR_ settings
      required: false
  environment:
    CRAWLMGR_ALLOWED_HOSTS: ${CRAWLMGR_ALLOWED_HOSTS:?}
    SECRET_KEY: ${SECRET_KEY:?}
    DATABASE_URL: postgres://crawlmgr:${POSTGRES_PASSWORD:?}@postgres-1:5432,postgres-2:5432/crawlmgr
    CELERY_BROKER_URL: "\
      amqp://crawlmgr:${RABBITMQ_PASSWORD:?}@rabbitmq-1//;\
      amqp://crawlmgr:${RABBITMQ_PASSWORD:?}@rabbitmq-2//;\
      amqp://crawlmgr:${RABBITMQ_PASSWORD:?}@rabbitmq-3//"
    REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    MONGODB_URL: ${MONGODB_PASSWORD:+mongodb://crawlmgr:${MONGODB_PASSWORD}@mongodb/crawlmgr?authSource=admin}
    STORAGE_URL: ${STORAGE_URL:-/srv/files}
  volumes:
    - files:/srv/files
    - backups:/srv/backups
  depends_on:
    release: {condition: service_completed_successfully}

x-web: &web
  <<: *crawlmgr
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-postgres: &postgres
  image: postgres:17
  user: postgres
  logging: *logging
  restart: unless-stopped
  shm_size: 1gb
  entrypoint: [sh, /etc/crawlmgr/postgres/start.sh]
  command: >-
    postgres -c hba_file=/etc/crawlmgr/postgres/pg_hba.conf
    -c max_connections=300 -c shared_buffers=1GB -c max_wal_size=4GB -c wal_keep_size=4GB
  environment:
    POSTGRES_USER: crawlmgr
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    POSTGRES_PRIMARY: ${POSTGRES_PRIMARY:?}
  healthcheck:
    test: [CMD, pg_isready, --host, 127.0.0.1, --username, crawlmgr]
    interval: 5s
    start_period: 1h  # a new standby first copies the whole database

x-rabbitmq: &rabbitmq
  image: rabbitmq:4.3
  user: rabbitmq
  logging: *logging
  restart: unless-stopped
  command:
    - sh
    - -c
    - cd /var/lib/rabbitmq && rm -f .erlang.cookie && (umask 077; printf %s "$$COOKIE" > .erlang.cookie) && exec rabbitmq-server
  environment:
    COOKIE: ${RABBITMQ_COOKIE:?}
    RABBITMQ_PASSWORD: ${RABBITMQ_PASSWORD:?}
  configs:
    - source: rabbitmq
      target: /etc/rabbitmq/conf.d/20-crawlmgr.conf

services:
  release:
    <<: *crawlmgr
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: crawlmgr migrate --no-input
    restart: "no"
    depends_on:
      postgres-1: {condition: service_healthy}
      postgres-2: {condition: service_healthy}

  web-1: *web
  web-2: *web

  beat:
    <<: *crawlmgr
    command: celery --app crawlmgr.celery worker --beat --queues tick --pool threads --concurrency 1
    deploy: {replicas: 2}

  fetcher:
    <<: *crawlmgr
    command: celery --app crawlmgr.celery worker --queues fetch --pool threads --concurrency 256
    deploy:
      replicas: ${FETCHERS:-2}

  processor:
    <<: *crawlmgr
    command: celery --app crawlmgr.celery worker --queues process --pool prefork --concurrency ${PROCESSOR_CORES:-2}
    deploy:
      replicas: ${PROCESSORS:-2}

  nginx:
    image: nginx:stable
    logging: *logging
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/crawlmgr/tls:ro
    depends_on:  # it looks their addresses up only when it starts
      web-1: {condition: service_healthy, restart: true}
      web-2: {condition: service_healthy, restart: true}

  postgres-1:
    <<: *postgres
    hostname: postgres-1
    volumes: ["postgres-1:/var/lib/postgresql/data", "./postgres:/etc/crawlmgr/postgres:ro"]

  postgres-2:
    <<: *postgres
    hostname: postgres-2
    volumes: ["postgres-2:/var/lib/postgresql/data", "./postgres:/etc/crawlmgr/postgres:ro"]

  rabbitmq-1: {<<: *rabbitmq, hostname: rabbitmq-1, volumes: ["rabbitmq-1:/var/lib/rabbitmq"]}
  rabbitmq-2: {<<: *rabbitmq, hostname: rabbitmq-2, volumes: ["rabbitmq-2:/var/lib/rabbitmq"]}
  rabbitmq-3: {<<: *rabbitmq, hostname: rabbitmq-3, volumes: ["rabbitmq-3:/var/lib/rabbitmq"]}

  redis:  # one is enough: crawling goes on without it
    image: redis:7
    logging: *logging
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]

  mongodb:  # optional, and one is enough: only the analytics stage uses it
    profiles: [mongodb]
    image: mongo:${MONGODB_VERSION:-8.0}  # an .env that names none has a volume of 8.0, which 7.0 cannot open
    logging: *logging
    restart: unless-stopped
    environment:
      MONGO_INITDB_ROOT_USERNAME: crawlmgr
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:-}  # the image refuses to start with an empty one
    volumes: ["mongodb:/data/db"]

configs:
  rabbitmq: {file: rabbitmq.conf}

volumes:
  files:
  backups:
  mongodb:
  postgres-1:
  postgres-2:
  rabbitmq-1:
  rabbitmq-2:
  rabbitmq-3:
