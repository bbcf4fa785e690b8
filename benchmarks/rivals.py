"""The rivals, saved to a folder. The light ones are tuned on a tenth of the training rows.

`train_*` writes a model; `load_*` gives a function from a list of raw strings to their labels.
"""

import itertools
import json
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hf_textclf.spec.labels import TAG_JOINER

Predict = Callable[[list[str]], Any]
CACHE = Path.home() / ".cache" / "hf-textclf-benchmarks"


def _best_setting(settings: list[Any], fit: Callable[..., Predict], texts: list[str], labels: list[str]) -> Any:
    order = np.random.default_rng(0).permutation(len(texts))
    held, kept = (
        [[column[i] for i in rows] for column in (texts, labels)] for rows in np.split(order, [len(order) // 10])
    )
    return max(settings, key=lambda setting: np.mean(np.array(fit(setting, *kept)(held[0])) == held[1]))


def train_tfidf(texts: list[str], labels: list[str], japanese: bool, folder: Path) -> None:
    from hf_textclf.evaluation.baselines import tfidf_svm

    def fit(cost: float, texts: list[str], labels: list[str]) -> Predict:
        return tfidf_svm(texts, cost=cost).fit(texts, labels).predict

    cost = _best_setting([0.1, 0.3, 1, 3], fit, texts, labels)
    (folder / "model.pickle").write_bytes(pickle.dumps(fit(cost, texts, labels)))


def load_tfidf(folder: Path) -> Predict:
    return pickle.loads((folder / "model.pickle").read_bytes())


def _fasttext_lines(japanese: bool) -> Callable[[list[str]], list[str]]:
    if not japanese:
        return lambda texts: [text.lower().replace("\n", " ") for text in texts]
    from hf_textclf.models.segmentation import tagger

    parse = tagger().parse
    return lambda texts: [parse(text.replace("\n", " ")) for text in texts]


def _fasttext_predictor(model: Any, japanese: bool, names: list[str]) -> Predict:
    lines, by_label = _fasttext_lines(japanese), {f"__label__{i}": name for i, name in enumerate(names)}
    return lambda texts: [by_label[found[0]] for found in model.predict(lines(texts))[0]]


def train_fasttext(texts: list[str], labels: list[str], japanese: bool, folder: Path) -> None:
    import fasttext

    labels = [label.partition(TAG_JOINER)[0] for label in labels]  # of tags it learns one, which can only be faster
    names = sorted(set(labels))

    def fit_model(setting: tuple[int, int, int], texts: list[str], labels: list[str]) -> Any:
        epochs, word_ngrams, longest = setting
        rows = list(zip(labels, _fasttext_lines(japanese)(texts), strict=True))
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for row in np.random.default_rng(0).permutation(len(rows)):
                print(f"__label__{names.index(rows[row][0])}", rows[row][1], file=file)
            file.flush()
            options = {"epoch": epochs, "wordNgrams": word_ngrams, "minn": min(2, longest), "maxn": longest}
            return fasttext.train_supervised(file.name, dim=50, lr=0.5, bucket=500_000, thread=2, verbose=0, **options)

    def fit(*arguments: Any) -> Predict:
        return _fasttext_predictor(fit_model(*arguments), japanese, names)

    settings = list(itertools.product([5, 25], [1, 2], [0, 3 if japanese else 5]))
    fit_model(_best_setting(settings, fit, texts, labels), texts, labels).save_model(str(folder / "model.bin"))
    (folder / "about.json").write_text(json.dumps([japanese, names]))


def load_fasttext(folder: Path) -> Predict:
    import fasttext

    return _fasttext_predictor(
        fasttext.load_model(str(folder / "model.bin")), *json.loads((folder / "about.json").read_text())
    )


def _encoder_name(japanese: bool) -> str:
    return "sentence-transformers/" + ("paraphrase-multilingual-MiniLM-L12-v2" if japanese else "all-MiniLM-L6-v2")


def distilled_table(japanese: bool) -> Path:
    """Made once and kept; the multilingual one takes several minutes, which no training time includes."""
    folder = CACHE / _encoder_name(japanese).partition("/")[2]
    if not folder.exists():
        from model2vec.distill import distill

        distill(_encoder_name(japanese)).save_pretrained(folder)
    return folder


def train_model2vec(texts: list[str], labels: list[str], japanese: bool, folder: Path) -> None:
    from model2vec import StaticModel
    from model2vec.train import StaticModelForClassification

    model = StaticModelForClassification.from_static_model(model=StaticModel.from_pretrained(distilled_table(japanese)))
    are_tags = any(TAG_JOINER in label for label in labels)
    model.fit(
        texts, [label.split(TAG_JOINER) for label in labels] if are_tags else labels
    ).to_pipeline().save_pretrained(str(folder))


def load_model2vec(folder: Path) -> Predict:
    from model2vec.inference import StaticModelPipeline

    return StaticModelPipeline.from_pretrained(folder).predict


def train_frozen_encoder(texts: list[str], labels: list[str], japanese: bool, folder: Path) -> None:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import KFold

    vectors = SentenceTransformer(_encoder_name(japanese)).encode(texts, normalize_embeddings=True)
    head = LogisticRegressionCV(Cs=[1, 10, 100, 1000], cv=KFold(5), max_iter=1000).fit(vectors, labels)
    (folder / "model.pickle").write_bytes(pickle.dumps((_encoder_name(japanese), head)))


def load_frozen_encoder(folder: Path) -> Predict:
    from sentence_transformers import SentenceTransformer

    name, head = pickle.loads((folder / "model.pickle").read_bytes())
    encoder = SentenceTransformer(name)
    return lambda texts: head.predict(encoder.encode(texts, normalize_embeddings=True))


def train_setfit(texts: list[str], labels: list[str], japanese: bool, folder: Path) -> None:
    """With the 20 rounds of pairs of its paper. Its default, every pair, would take hours on a CPU."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(_encoder_name(japanese))
    arguments = TrainingArguments(str(folder / "run"), num_iterations=20, save_strategy="no", report_to="none")
    Trainer(model, arguments, Dataset.from_dict({"text": texts, "label": labels})).train()
    model.save_pretrained(folder)


def load_setfit(folder: Path) -> Predict:
    from setfit import SetFitModel

    return SetFitModel.from_pretrained(str(folder)).predict


ENCODER_RIVALS = {
    "frozen encoder": (train_frozen_encoder, load_frozen_encoder),
    "SetFit": (train_setfit, load_setfit),
}
RIVALS = {
    "TF-IDF + SVM": (train_tfidf, load_tfidf),
    "fastText": (train_fasttext, load_fasttext),
    "model2vec": (train_model2vec, load_model2vec),
}
