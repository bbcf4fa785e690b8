"""Word vectors from a spaCy pipeline, beside a subword table."""

import json

import msgpack
import numpy as np
import pytest
from huggingface_hub import ModelCard
from support import SAMPLES, python, sample, without

from hf_textclf import TextClassifier, TextClfError, train
from hf_textclf.vocabulary import japanese_words, vocabulary
from hf_textclf.vocabulary.pretrained_tables import JAPANESE_WORDS
from hf_textclf.vocabulary.spacy_vectors import string_hashes
from hf_textclf.vocabulary.vector_sources import load_vectors
from hf_textclf.vocabulary.vectors import Vectors

WORDS = "の に を が は です ます た て 為る 届く 食べる 美味しい 請求 解約 返品 荷物 動物園 鬼頭 Ｗｉｆｉ".split()
TEXTS = sample("ja").text.tolist()


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    """spaCy's layout. The last two words share a row."""
    folder = tmp_path_factory.mktemp("spacy")
    (folder / "vocab").mkdir()
    rows = dict(zip(string_hashes(WORDS).tolist(), [*range(len(WORDS) - 1), len(WORDS) - 2], strict=True))
    (folder / "vocab" / "key2row").write_bytes(msgpack.packb(rows))
    (folder / "vocab" / "strings.json").write_text(json.dumps(sorted([*WORDS, "NOUN", ""])))
    with (folder / "vocab" / "vectors").open("wb") as file:
        np.save(file, np.random.default_rng(0).normal(size=(len(WORDS) - 1, 12)).astype(np.float32))
    (folder / "meta.json").write_text('{"license": "CC BY-SA 4.0"}')
    return folder


@pytest.fixture(scope="module")
def table():
    keys = ["▁", "▁login", *sorted(set("".join(TEXTS).lower()) - {" "})]
    matrix = np.random.default_rng(1).normal(size=(len(keys), 8))
    return Vectors(keys, matrix, "a/table", "apache-2.0", np.full(len(keys), -5.0))


def test_hashes_are_spacys():
    assert string_hashes(["coffee", "の", "コミュニケーション"]).tolist() == [
        3197928453018144401,
        2917952641780334418,
        18326772557169746259,
    ]


def test_a_pipeline_is_read(pipeline):
    vectors = load_vectors(pipeline)
    assert (vectors.keys, vectors.license) == ([*WORDS[:-1], "wifi"], "cc-by-sa-4.0")
    np.testing.assert_allclose(vectors.matrix[:-1], np.load(pipeline / "vocab" / "vectors"), atol=0.002)
    assert np.array_equal(vectors.matrix[-1], vectors.matrix[-2])


@pytest.mark.parametrize("has_mecab", [True, False])
def test_inflected_and_unseen_words_are_whole_and_keep_their_meaning(pipeline, table, monkeypatch, has_mecab):
    if not has_mecab:
        monkeypatch.setattr(japanese_words, "tagger", lambda: __import__("no_such_module"))
    built = vocabulary.build_vocabulary(TEXTS, "subwords", [table, load_vectors(pipeline)])

    def vector(piece):
        return built.table[built.pieces.index(piece)] / 4

    tokens = [built.pieces[token] for token in built.tokenizer.encode(["login 動物園に届いた美味しかった"], 99).ids]
    assert tokens == ["▁login", "▁", "動物園", "に", "届い", "た", "美味しかっ", "た"]
    assert vector("届い") @ vector("届く") > 0.75 > vector("届い") @ vector("請求")
    assert ("パスワード" in built.pieces) == has_mecab


def test_a_name_in_a_few_rows_changes_no_word(pipeline, table):
    sources = [table, load_vectors(pipeline)]
    named = [f"{text} 麗華です。佐々木です。" if index < 5 else text for index, text in enumerate(TEXTS)]
    before, after = (set(vocabulary.build_vocabulary(texts, "subwords", sources).pieces) for texts in (TEXTS, named))
    assert all(len(piece) == 1 for piece in after - before)


def test_auto_adds_them_and_the_card_names_both(pipeline, table, tmp_path, monkeypatch):
    words = load_vectors(pipeline)
    monkeypatch.setattr(vocabulary, "load_vectors", lambda name: words if name == JAPANESE_WORDS else table)
    model = train(sample("ja"), tmp_path, epochs=2, validation_folds=1)
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.license == "cc-by-sa-4.0"
    assert "a/table (licence: apache-2.0)" in card.text
    assert "(licence: cc-by-sa-4.0)" in card.text
    script = without("fugashi", "torch") + "from hf_textclf.cli.main import main; main(sys.argv[1:])"
    assert (
        python("-c", script, "predict", tmp_path, "解約したい").stdout.split()[0]
        == model.predict("解約したい")[0]
        == "解約"
    )


def test_auto_goes_on_without_them(table, monkeypatch, notes):
    monkeypatch.setattr(
        vocabulary, "load_vectors", lambda name: load_vectors(name) if name == JAPANESE_WORDS else table
    )
    assert vocabulary.pretrained_vectors("auto", TEXTS) == [table]
    assert f"{JAPANESE_WORDS}, cannot be fetched" in notes.text
    with pytest.raises(TextClfError, match="Cannot get"):
        vocabulary.pretrained_vectors(["a/table", JAPANESE_WORDS], TEXTS)


def test_the_command_takes_several_sources(pipeline, tmp_path, command):
    (tmp_path / "more.txt").write_text("".join(f"{word} {i} {i % 3} 1\n" for i, word in enumerate(WORDS)), "utf-8")
    arguments = [
        "train",
        SAMPLES / "support_ja.csv",
        "--output-dir",
        tmp_path / "m",
        "--embeddings",
        pipeline,
        "--epochs",
        1,
    ]
    assert command(*arguments, "--embeddings", tmp_path / "more.txt")[0] == 0
    report = TextClassifier.from_pretrained(tmp_path / "m").report
    assert (len(report["sources"]), report["options"]["embeddings"]) == (2, ["a local file or folder"] * 2)
    assert command(*arguments, "--embeddings", "none")[0] == 0
    assert TextClassifier.from_pretrained(tmp_path / "m").report["sources"] == []
