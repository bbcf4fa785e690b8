import pickle
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import ODD_TEXTS, QUICK, pipeline_probabilities, python, random_checkpoint, sample, without

import hf_textclf
from hf_textclf import TextClassifier, TextClfError, predict_file
from hf_textclf.runtime.texts import as_column


def test_answers_have_the_documented_shapes(router):
    texts = ["パスワードを忘れてログインできません", "解約したいです"]
    assert router.predict(texts) == ["アカウント", "解約"]
    probabilities = router.predict_proba(texts)
    assert (probabilities.dtype, probabilities.shape) == (np.float32, (2, 6))
    assert router(texts[0]) == [{"label": "アカウント", "score": probabilities[0].max()}]
    assert [len(answer) for answer in router(texts, top_k=2)] == [2, 2]
    assert router(texts[1], top_k=None)[0] == router(texts)[1]
    assert router.predict([]) == []


def test_nothing_is_unsure(router, tagger):
    assert router.predict(["", "　", None, float("nan"), pd.NA]) == ["unsure"] * 5
    np.testing.assert_allclose(router.predict_proba([""]), 1 / 6, atol=1e-6)
    assert tagger.predict([" "]) == [[]]


def test_a_class_named_unsure_stays_distinct(router):
    checkpoint = random_checkpoint(router.checkpoint.tokenizer_json, id2label={0: "unsure", 1: "yes", 2: "no"})
    assert TextClassifier(checkpoint).predict([""]) == ["(unsure)"]


@pytest.mark.parametrize("model_type", ["text-cnn", "text-lstm"])
def test_batches_order_and_threads_change_no_bit(router, model_type):
    model = TextClassifier(random_checkpoint(router.checkpoint.tokenizer_json, model_type, ngram_buckets=99))
    texts = [*sample("ja").text, *ODD_TEXTS, "\ud83d half an emoji"]
    alone = np.concatenate([model.predict_proba([text]) for text in texts])
    orders = [np.random.default_rng(seed).integers(len(texts), size=5000) for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        for order, found in zip(
            orders, pool.map(lambda order: model.predict_proba([texts[i] for i in order]), orders), strict=True
        ):
            np.testing.assert_array_equal(found, alone[order])


def test_a_pickle_needs_no_folder(router, tmp_path):
    pickled = pickle.dumps(TextClassifier.from_pretrained(shutil.copytree(router.folder, tmp_path / "copy")))
    shutil.rmtree(tmp_path / "copy")
    np.testing.assert_array_equal(pickle.loads(pickled).predict_proba(ODD_TEXTS), router.predict_proba(ODD_TEXTS))


def test_runs_in_forked_workers_after_its_threads_have_started(router):
    texts = sample("ja").text.tolist() * 10
    expected = router.predict(texts)
    labelled = datasets.Dataset.from_dict({"text": texts}).map(
        lambda batch: {"label": router.predict(batch["text"])}, batched=True, num_proc=2
    )
    assert list(labelled["label"]) == expected


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_a_few_texts_are_interpreted_to_the_same_answers(router, kind):
    checkpoint = random_checkpoint(router.checkpoint.tokenizer_json, ngram_buckets=99, label_kind=kind, num_labels=11)
    warm, cold = TextClassifier(checkpoint), TextClassifier(checkpoint, warm=False)
    np.testing.assert_allclose(cold.predict_proba(ODD_TEXTS), warm.predict_proba(ODD_TEXTS), atol=1e-5)
    assert "twin" not in vars(cold.tokenizer)
    np.testing.assert_array_equal(cold.predict_proba(ODD_TEXTS * 50), warm.predict_proba(ODD_TEXTS * 50))


def test_the_command_answers_a_text_without_the_compiler(router):
    script = without("numba", "llvmlite") + "from hf_textclf.cli.main import main\n"
    script += "for verb in ('predict', 'explain'): main([verb, sys.argv[1], '解約したいです'])"
    predicted, explained, *_ = python("-c", script, router.folder).stdout.splitlines()
    assert predicted.split()[0] == explained.split()[0] == "解約"


def test_arrow_columns_give_what_lists_give(router):
    texts = [*sample("ja").text, *ODD_TEXTS, "e\u0301", "a\0b", None] * 30
    rows, expected = datasets.Dataset.from_dict({"text": texts}), router.predict_proba(texts)
    columns = [
        pa.array(texts),
        pa.chunked_array([texts[:7], texts[7:]], pa.large_string()),
        pd.Series(texts),
        rows["text"],
    ]
    for column in columns:
        assert not isinstance(as_column(column), list)
        np.testing.assert_array_equal(router.predict_proba(column), expected)
    np.testing.assert_array_equal(router.predict_proba(pa.array(texts)[5:6]), expected[5:6])
    np.testing.assert_array_equal(router.encode(pa.array(texts)[5:]), router.encode(texts[5:]))
    np.testing.assert_array_equal(router.predict_proba(rows.select([9, 2])["text"]), expected[[9, 2]])
    assert router.predict(pa.array([], pa.string())) == []
    with pytest.raises(TextClfError, match="Text 2 has 1,000,001"):
        router.predict(pa.array(["a", "a" * 1_000_001]))


def test_a_least_score(router, tagger):
    texts = sample("ja").text[:50].tolist()
    least = float(np.median(scores := router.predict_proba(texts).max(axis=1)))
    assert router.predict(texts, min_score=least) == np.where(scores < least, "unsure", router.predict(texts)).tolist()
    text = "I forgot my password, cancel my subscription"
    first, second = tagger(text, top_k=2)
    assert len(tagger.predict(text)[0]) > 1
    assert tagger.predict(text, min_score=(first["score"] + second["score"]) / 2) == [[first["label"]]]
    with pytest.raises(TextClfError, match="0 to 1"):
        router.predict(texts, min_score=90)


def test_serves_without_torch_and_with_nowhere_to_cache(router):
    script = without("torch", "transformers", "scipy", "datasets", "pandas") + (
        "import tempfile\n"
        "def refuse(*_, **__): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse  # how Numba tries each folder that it might cache in\n"
        "from hf_textclf import TextClassifier\n"
        "print(*TextClassifier.from_pretrained(sys.argv[1]).predict(['解約したいです']))"
    )
    assert python("-c", script, router.folder, env={"NUMBA_OPT": "0"}).stdout == "解約\n"


def test_bad_texts_are_refused(router):
    with pytest.raises(TextClfError, match="Text 2 is of type int"):
        router.predict(["a", 3])
    with pytest.raises(TextClfError, match="limit is 1,000,000"):
        router.predict(["a", "a" * 1_000_001])
    assert router.predict(["解約したい" * 200_000]) == ["解約"]


@pytest.mark.parametrize(
    "options", [{}, {"architecture": "lstm"}, {"architecture": "cnn-lstm", "tokens": "mecab"}], ids=str
)
def test_spans_index_the_original_text_and_are_faithful(options, tmp_path):
    model, rng = hf_textclf.train(sample("ja"), tmp_path, **QUICK | options), np.random.default_rng(0)
    text = "①ﾊﾟｽﾜｰﾄﾞ を　忘れた"
    spans = model.explain(text)
    assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)
    assert "".join(span["text"] for span in spans).split() == ["①ﾊﾟｽﾜｰﾄﾞを忘れた"]
    assert max(spans, key=lambda span: span["weight"])["text"] in "①ﾊﾟｽﾜｰﾄﾞ"
    assert model.explain("") == []

    def drop(text, spans):
        kept = "".join(c for i, c in enumerate(text) if not any(span["start"] <= i < span["end"] for span in spans))
        before, after = model.predict_proba([text, kept])
        return before.max() - after[before.argmax()]

    explained = [(text, model.explain(text)) for text in sample("ja").text[:60]]
    top = np.mean([drop(text, sorted(spans, key=lambda span: -span["weight"])[:2]) for text, spans in explained])
    random = np.mean([drop(text, rng.permutation(spans)[:2]) for text, spans in explained])
    assert top > 2.5 * random > 0


def test_a_table_is_not_taken_for_its_column_names(router):
    frame = pd.DataFrame({"text": ["解約したい", None]})
    for table in (frame, frame.to_dict("list"), pa.table(frame), datasets.Dataset.from_pandas(frame)):
        with pytest.raises(TextClfError, match="Pass its text column"):
            router.predict(table)
        assert router.predict(table["text"]) == ["解約", "unsure"]


def test_a_long_mail_is_read_to_its_end(router, notes):
    greeting = "いつもお世話になっております。" * 3000
    texts = [greeting + "解約したいです。退会します。", greeting + "返品して返金してください。交換でも構いません。"]
    probabilities = router.predict_proba(texts)
    assert abs(probabilities[0] - probabilities[1]).max() > 0.1
    assert not notes.text
    np.testing.assert_allclose(pipeline_probabilities(router.folder, texts, router.labels), probabilities, atol=0.002)


def test_a_limit_that_cuts_is_said_once(router, tmp_path, notes):
    limited = TextClassifier(random_checkpoint(router.checkpoint.tokenizer_json, max_length=50))
    limited.predict(["解約"] * 100)
    assert not notes.text
    predict_file(limited, pd.DataFrame({"text": ["解約", "返品です。" * 60] * 1500}), tmp_path / "out.csv")
    limited.predict("返品です。" * 60)
    assert re.findall(r"(\S+) text\(s\) reached this model's limit of 50", notes.text) == ["1,500", "1"]
