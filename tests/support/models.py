"""Stand-ins for models: a tokenizer of words, and an embedding endpoint that knows a few synonyms."""

import json
import re
import zlib

from tests.support.web import Answer

SYNONYMS = {"boat": "ship", "vessel": "ship", "cost": "fee", "price": "fee"}


def word_tokenizer(folder):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    parts = dict.fromkeys(["truncation", "padding", "normalizer", "post_processor", "decoder"])
    whole = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(whole | parts))
    return folder / "tokenizer.json"


def embeddings(embedded):
    """A route, which adds each text that it is given to a list."""

    def answer(asked):
        given, data = json.loads(asked.body), []
        for index, text in enumerate(given["input"]):
            embedded.append(text)
            vector = [0.0] * (size := 32 * len(given["model"]))
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % size] += 1
            data.append({"index": index, "embedding": vector})
        return Answer(json.dumps({"data": data[::-1]}), type="application/json")

    return answer
