"""A stand-in for the stores that speak S3 but are stricter than MinIO."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class StrictStore(ThreadingHTTPServer):
    """It has one bucket, `crawls`.

    As Google Cloud Storage has done, it refuses AWS's newer checksums, and answers 404 to deleting a missing key. As a
    bucket with object lock does, it refuses an upload without a checksum.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.parts = {}, {}
        self.url = f"s3://key:secret@crawls?endpoint_url=http://127.0.0.1:{self.server_port}&region=auto"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        status, body = self._answer(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        if status >= 400:
            body = f"<Error><Code>{body}</Code><Message>Refused</Message></Error>".encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", '"tag"')
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_POST = do_DELETE = do_GET

    def _answer(self, body):
        url, files, parts = urlsplit(self.path), self.server.files, self.server.parts
        (bucket, _, key), query = url.path[1:].partition("/"), parse_qs(url.query, keep_blank_values=True)
        if any("checksum" in name.lower() or name.lower() == "x-amz-trailer" for name in self.headers):
            return 403, "SignatureDoesNotMatch"
        if bucket != "crawls":
            return 404, "NoSuchBucket"
        if self.command == "PUT":
            if self.headers["Content-MD5"] != base64.b64encode(hashlib.md5(body).digest()).decode():
                return 400, "InvalidRequest"
            if "partNumber" in query:
                parts[int(query["partNumber"][0])] = body
            else:
                files[key] = body
            return 200, b""
        if self.command == "POST":
            if "uploadId" in query:
                files[key] = b"".join(parts.pop(number) for number in sorted(parts))
            return 200, b"<Result><UploadId>1</UploadId></Result>"
        if key not in files:
            return 404, "NoSuchKey"
        if self.command == "DELETE":
            del files[key]
            return 204, b""
        return 200, files[key]

    def log_message(self, *args):
        pass
