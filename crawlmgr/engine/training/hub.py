"""The files of a model or tokenizer, from a folder or the Hugging Face Hub. These need the `models` extra."""

import functools
import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?")


def library(name: str) -> Any:
    """Raises `ValueError` if it is not installed."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # these are read when the libraries load
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(
            f"this needs {name}: install crawlmgr with its models extra, or crawlmgr-light with its tokens extra"
        ) from None


def find(model: str, *names: str, download: bool = True) -> Path | None:
    """The first of these files that the model has. One that was downloaded before is used without a request."""
    if (folder := Path(model).expanduser()).is_dir():
        return next((folder / name for name in names if (folder / name).is_file()), None)
    if not HUB_NAME.fullmatch(model):
        raise ValueError(f"{model} is neither a folder nor a name on the Hugging Face Hub")
    hub = library("huggingface_hub")
    for name in names:
        if isinstance(cached := hub.try_to_load_from_cache(model, name), str):
            return Path(cached)
    for name in names if download else ():
        try:
            return Path(hub.hf_hub_download(model, name))
        except OSError as error:
            cause: Any = error.__cause__ or error  # a mirror's answer comes wrapped
            if not any(getattr(getattr(one, "response", None), "status_code", 0) == 404 for one in (error, cause)):
                raise ValueError(f"cannot download {model}: {str(cause).splitlines()[0][:200]}") from None
    return None


def tokenizer(model: str) -> Any:
    """By a model's name or folder, or the path of a `tokenizer.json`."""
    tokenizers, own = library("tokenizers"), Path(model).expanduser()
    if not (path := own if own.is_file() else find(model, "tokenizer.json")):
        raise ValueError(f"{model} does not exist, or has no tokenizer.json")
    try:
        return tokenizers.Tokenizer.from_file(path).compile()
    except Exception as error:  # the library has no error of its own
        raise ValueError(f"{model} has no usable tokenizer: {error}") from None


@functools.lru_cache(maxsize=4)
def token_counter(model: str) -> "functools.partial[int]":
    """It leaves out the special tokens that a model adds round its input."""
    return functools.partial(_count, tokenizer(model))


def _count(tokenizer: Any, text: str) -> int:
    return len(tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None))
