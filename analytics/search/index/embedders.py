"""Turns texts into vectors, by a local ONNX model or an endpoint like OpenAI's."""

import functools
import json
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.politeness import NoDelay
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.replies import Request
from crawlmgr.engine.training import hub
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.web import waiting

TEXT_SECONDS, QUERY_SECONDS = 120, 5
MAX_TOKENS = 512
_LOCAL_BATCH, _REMOTE_BATCH = 4, 32
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_SETTINGS_FILES = ("sentence_bert_config.json", "1_Pooling/config.json")

Vectors = NDArray[np.float32]


def of_texts(texts: Sequence[str], check: Callable[[], None] = lambda: None) -> Vectors:
    return _embed([settings.EMBEDDING_TEXT_PREFIX + text for text in texts], TEXT_SECONDS, check)


def of_query(text: str) -> Vectors:
    with waiting.turn(patience=0) if settings.EMBEDDING_URL else nullcontext():
        vector: Vectors = _embed([settings.EMBEDDING_QUERY_PREFIX + text], QUERY_SECONDS, lambda: None)[0]
    return vector


def _embed(texts: list[str], seconds: float, check: Callable[[], None]) -> Vectors:
    """Each of length 1. Texts of like length go together, as a batch is padded to its longest."""
    order, found = sorted(range(len(texts)), key=lambda at: len(texts[at])), []
    size = _REMOTE_BATCH if settings.EMBEDDING_URL else _LOCAL_BATCH
    for start in range(0, len(order), size):
        check()
        batch = [texts[at] or " " for at in order[start : start + size]]
        found.append(_ask(batch, seconds) if settings.EMBEDDING_URL else _model(settings.EMBEDDING_MODEL)(batch))
    vectors = np.concatenate(found).astype(np.float32)[np.argsort(order)]
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)


def _ask(texts: list[str], seconds: float) -> Vectors:
    url = f"{settings.EMBEDDING_URL.rstrip('/').removesuffix('/embeddings')}/embeddings"
    headers = {"Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {settings.EMBEDDING_KEY}"} if settings.EMBEDDING_KEY else {}
    body = json.dumps({"model": settings.EMBEDDING_MODEL, "input": texts}).encode()
    try:
        with closing(Session(NoDelay(), Access(settings.USER_AGENT, allow_private=True), settings.LIMITS)) as session:
            reply = session.exchange(Request(url, "POST", headers, body, seconds=seconds))
    except PageError as error:
        raise Unavailable(f"the embedding endpoint failed: {error}") from None
    if reply.status != 200:
        said = " ".join(reply.body[:200].decode(errors="replace").split())
        kind = Unavailable if reply.status in (408, 429) or reply.status >= 500 else Refused
        raise kind(f"the embedding endpoint answered HTTP {reply.status}: {said}")
    try:
        data = sorted(json.loads(reply.body)["data"], key=lambda one: one.get("index", 0))
        vectors = np.array([one["embedding"] for one in data], np.float32)
        if vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size and np.isfinite(vectors).all():
            return vectors
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise Refused("the embedding endpoint did not answer with one vector for each text")


@functools.cache
def _model(name: str) -> "_LocalModel":
    try:
        return _LocalModel(name)
    except ValueError as error:
        raise Refused(f"CRAWLMGR_EMBEDDING_MODEL: {error}") from None


class _LocalModel:
    def __init__(self, name: str) -> None:
        runtime = hub.library("onnxruntime")
        runtime.disable_telemetry_events()
        self._tokenizer = hub.tokenizer(name)
        is_new = not hub.find(
            name, *_MODEL_FILES, download=False
        )  # its settings come first, so that it has them offline
        general, pooling = (_json(hub.find(name, file, download=is_new)) for file in _SETTINGS_FILES)
        if not (path := hub.find(name, *_MODEL_FILES)):
            raise ValueError(f"{name} has no ONNX file, such as onnx/model.onnx")
        own = general.get("max_seq_length")
        self._cut = hub.library("tokenizers").Truncation(min(own or MAX_TOKENS, MAX_TOKENS))
        self._takes_first = pooling.get("pooling_mode_cls_token", False)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1 if settings.CELERY_BROKER_URL else settings.PROCESSES
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        except Exception as error:  # the library's errors have no common base
            raise ValueError(f"{path} cannot be loaded: {error}") from None

    def __call__(self, texts: list[str]) -> Vectors:
        encoded = [self._tokenizer.encode(text, padding=None, truncation=self._cut).ids for text in texts]
        ids = np.zeros((len(texts), max(map(len, encoded))), np.int64)
        mask = np.arange(ids.shape[1]) < np.array([[len(one)] for one in encoded])
        ids[mask] = np.concatenate(encoded)
        given = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        names = [one.name for one in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in names else names[0]
        [found] = self._session.run([wanted], {one.name: given[one.name] for one in self._session.get_inputs()})
        if found.ndim == 3:  # a vector for each token
            found = found[:, 0] if self._takes_first else (found * mask[..., None]).sum(axis=1)
        return np.asarray(found, np.float32)


def _json(path: Path | None) -> dict[str, Any]:
    return json.loads(path.read_text()) if path else {}
