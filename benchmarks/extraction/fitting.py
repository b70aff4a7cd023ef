"""Fitting the model. Each stage learns from what the stage before it says of sites that it has not seen."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from catboost import CatBoostClassifier
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.extraction.examples import Example, fold_of
from crawlmgr.engine.extractors.native.choosing.context import measure_context
from crawlmgr.engine.extractors.native.choosing.forest import Forest
from crawlmgr.engine.extractors.native.choosing.layout import Floats
from crawlmgr.engine.extractors.native.choosing.lexicon import Lexicon, PageKinds, opening_words, page_tokens
from crawlmgr.engine.extractors.native.choosing.model import Model
from crawlmgr.engine.extractors.native.choosing.names import tokens_of

INNER_FOLDS = 4
LEAST_SITES = 6  # that must use a word before it is given a weight; this keeps any one site's names out of the model
DEPTH = 6
FIRST_TREES, SECOND_TREES = 300, 300
SAMPLED_BELOW = 0.012  # lighter blocks are sampled in proportion to their weight, which saves time and little else

Token = TypeVar("Token", str, bytes)
Fitted = TypeVar("Fitted")
Measures = NDArray[np.float32]


@dataclass
class Row:
    example: Example
    measures: Measures


def fit(examples: list[Example]) -> Model:
    rows = [Row(example, example.measures) for example in examples]
    lexicon = fit_lexicon(rows)
    rows = extended(rows, fit_lexicon, lambda fitted, row: fitted.measure(row.example.layout))
    first = fit_forest(rows, FIRST_TREES)
    rows = extended(
        rows,
        lambda others: fit_forest(others, FIRST_TREES),
        lambda fitted, row: measure_context(row.example.layout, fitted.chances(row.measures)),
    )
    return Model(lexicon, first, fit_forest(rows, SECOND_TREES))


def extended(rows: list[Row], fit: Callable[[list[Row]], Fitted], apply: Callable[[Fitted, Row], Floats]) -> list[Row]:
    """The rows with further measures, each made by a stage that was fitted without the row's site."""
    result = []
    for fold in range(INNER_FOLDS):
        fitted = fit([row for row in rows if fold_of(row.example.site, INNER_FOLDS) != fold])
        for row in rows:
            if fold_of(row.example.site, INNER_FOLDS) == fold:
                result.append(Row(row.example, np.vstack([row.measures, apply(fitted, row)], dtype=np.float32)))
    return result


def fit_lexicon(rows: list[Row]) -> Lexicon:
    names, words = [], []
    for row in rows:
        example, layout = row.example, row.example.layout
        # Boxes of one name count as one, so that a long menu says no more than a short one.
        is_part = layout.box_share < 0.9
        weights = np.bincount(layout.name, layout.in_boxes(example.weights) * is_part)
        kept = np.bincount(layout.name, layout.in_boxes(example.weights * example.labels) * is_part)
        for name, weight, part in zip(layout.names, weights, kept, strict=True):
            if weight > 0:
                names.append((example.site, tokens_of(name), part / weight, min(weight, 0.3) ** 0.5))
        for text, label, weight in zip(layout.encoded, example.labels, example.weights, strict=True):
            words.append((example.site, opening_words(text), label, weight**0.5))
    return Lexicon(fit_weights(names, strength=2), fit_weights(words, strength=2), fit_kinds(rows))


def fit_kinds(rows: list[Row]) -> PageKinds:
    examples = [row.example for row in rows]
    bags = [page_tokens(example.layout, list(map(opening_words, example.layout.encoded))) for example in examples]
    common = widely_used(zip([example.site for example in examples], bags, strict=True), 2 * LEAST_SITES)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(dict.fromkeys(bag & common, len(bag & common or [0]) ** -0.5) for bag in bags)
    regression = LogisticRegression(C=20, class_weight="balanced").fit(matrix, [example.kind for example in examples])
    return PageKinds(vectorizer.feature_names_, regression.coef_.T.copy())


def widely_used(uses: Iterable[tuple[str, Iterable[Token]]], least_sites: int) -> set[Token]:
    sites = defaultdict(set)
    for site, tokens in uses:
        for token in tokens:
            sites[token].add(site)
    return {token for token, users in sites.items() if len(users) >= least_sites}


def fit_weights(samples: Sequence[tuple[str, Iterable[Token], float, float]], strength: float) -> dict[Token, float]:
    """Logistic regression over samples of (site, tokens, label, weight)."""
    common = widely_used((sample[:2] for sample in samples), LEAST_SITES)
    bags = [list(tokens) for _, tokens, _, _ in samples]
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform({token: len(bag) ** -0.5 for token in bag if token in common} for bag in bags)
    labels, weights = np.array([sample[2:] for sample in samples]).T
    regression = LogisticRegression(C=strength, max_iter=60, tol=1e-4).fit(matrix, labels > 0.5, weights)
    return {token: w for token, w in zip(vectorizer.feature_names_, regression.coef_[0], strict=True) if abs(w) > 0.1}


def fit_forest(rows: list[Row], trees: int) -> Forest:
    weights = np.concatenate([row.example.weights for row in rows])
    labels = np.concatenate([row.example.labels for row in rows])
    sampled = np.random.default_rng(0).random(len(weights)) * SAMPLED_BELOW < weights
    booster = CatBoostClassifier(
        loss_function="CrossEntropy",
        iterations=trees,
        depth=DEPTH,
        learning_rate=0.08,
        l2_leaf_reg=30,
        border_count=32,
        rsm=0.25,
        leaf_estimation_iterations=1,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    measures = np.hstack([row.measures for row in rows]).T[sampled]
    booster.fit(measures, labels[sampled], sample_weight=np.maximum(weights[sampled] / SAMPLED_BELOW, 1))
    return forest_of(booster)


def forest_of(booster: CatBoostClassifier) -> Forest:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(f"{folder}/model.json", format="json")
        trees = json.loads(Path(folder, "model.json").read_text())["oblivious_trees"]
    never = (0, np.inf)  # fills the levels of a tree that stopped early
    asked = {never: 0}
    questions, leaves = np.zeros((DEPTH, len(trees)), np.int16), np.zeros((len(trees), 2**DEPTH), np.float32)
    for number, tree in enumerate(trees):
        leaves[number, : len(tree["leaf_values"])] = tree["leaf_values"]
        for level, split in enumerate(tree["splits"]):
            questions[level, number] = asked.setdefault((split["float_feature_index"], split["border"]), len(asked))
    features, thresholds = zip(*asked, strict=True)
    return Forest(np.array(features, np.int16), np.array(thresholds, np.float32), questions, leaves)
