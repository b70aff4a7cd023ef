# From the repository's root: docker build --file deploy/Dockerfile --tag crawlmgr .

FROM python:3.13-slim AS build
RUN python -m venv /opt/crawlmgr
WORKDIR /source
COPY requirements.txt .
RUN /opt/crawlmgr/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/crawlmgr/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
# For OCR, add Debian's packages: --build-arg PACKAGES="tesseract-ocr tesseract-ocr-deu"
ARG PACKAGES=""
RUN [ -z "$PACKAGES" ] || { apt-get update && apt-get install --yes --no-install-recommends $PACKAGES && rm -r /var/lib/apt/lists; }
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home crawlmgr \
    && install --directory --owner crawlmgr --group crawlmgr /var/lib/crawlmgr /srv/files /srv/backups
COPY --from=build /opt/crawlmgr /opt/crawlmgr
ENV PATH=/opt/crawlmgr/bin:$PATH CRAWLMGR_HOME=/var/lib/crawlmgr PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1
USER 10001:10001
WORKDIR /home/crawlmgr
EXPOSE 8000
CMD ["gunicorn", "crawlmgr.wsgi", "--bind", "0.0.0.0:8000", "--workers", "2", "--threads", "8", "--no-control-socket"]
