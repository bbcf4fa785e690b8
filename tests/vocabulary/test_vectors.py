import gzip
import shutil

import numpy as np
import pytest
import safetensors.numpy
from support import SAMPLES, sample
from transformers import BertTokenizer

import hf_textclf
from hf_textclf import TextClassifier, TextClfError
from hf_textclf.vocabulary.pretrained_tables import ENGLISH_TABLE, JAPANESE_WORDS, MULTILINGUAL_TABLE
from hf_textclf.vocabulary.vector_sources import load_vectors
from hf_textclf.vocabulary.vectors import Vectors
from hf_textclf.vocabulary.vocabulary import build_vocabulary, pretrained_vectors

ENTRIES = [
    (b"cat", [1, 0, 0]),
    ("　".encode(), [0, 1, 0]),
    (b"bad\xff", [0, 0, 1]),
    (b"Dog", [0.9, 0.1, 0]),
    ("罪".encode(), [0, 0, 2]),
]
TEXT = b"".join(key + b" " + " ".join(map(str, values)).encode() + b" \n" for key, values in ENTRIES)
BINARY = b"5 3\n" + b"".join(key + b" " + np.float32(values).tobytes() + b"\n" for key, values in ENTRIES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", TEXT),
        ("fasttext.vec", b"5 3\n" + TEXT),
        ("word2vec.bin", BINARY),
        ("word2vec.bin.gz", gzip.compress(BINARY)),
    ],
    ids=["glove", "vec", "binary", "gzip"],
)
def test_a_brittle_file_loads_all_but_its_bad_rows(tmp_path, notes, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = load_vectors(tmp_path / name)
    assert vectors.keys == ["cat", "dog", "罪"]
    np.testing.assert_allclose(vectors.matrix, [[1, 0, 0], [0.9, 0.1, 0], [0, 0, 2]])
    assert "Skipped 1 unreadable row(s) and 1 with a blank" in notes.text
    assert hf_textclf.similar_words(tmp_path / name, "CAT")[0][0] == "dog"


@pytest.mark.parametrize("key", ["▁", "▁cat"])
def test_one_marked_key_does_not_make_words_into_pieces(tmp_path, key):
    (tmp_path / "words.txt").write_bytes(f"{key} 5 5 5\n".encode() + TEXT)
    assert load_vectors(tmp_path / "words.txt").lookup(["cat", "catdog"]).tolist() == [[1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("cuts_kanji", [True, False])
def test_a_kanji_gets_the_row_that_bert_reads_for_it(tmp_path, cuts_kanji):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##都", "##京", "京", "都", "▁x"]
    tokenizer = BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, tokenize_chinese_chars=cuts_kanji)
    tokenizer.save_pretrained(tmp_path)
    safetensors.numpy.save_file({"embeddings": np.eye(len(pieces), dtype=np.float32)}, tmp_path / "model.safetensors")
    found = load_vectors(tmp_path).lookup(["▁京", "都"], as_pieces=True).argmax(axis=1)
    assert found.tolist() == tokenizer("京都", add_special_tokens=False).input_ids


def test_a_file_that_holds_no_vectors_is_refused():
    with pytest.raises(TextClfError, match="not a UTF-8 word2vec"):
        load_vectors(SAMPLES / "support_en.csv")


@pytest.mark.parametrize(
    ("weights", "name"),
    [("model.safetensors", "embeddings"), ("0_StaticEmbedding/model.safetensors", "embedding.weight")],
)
def test_static_table_layouts(encoder, tmp_path, weights, name):
    table = safetensors.numpy.load_file(encoder / "model.safetensors")["embeddings.word_embeddings.weight"]
    (tmp_path / weights).parent.mkdir(exist_ok=True)
    safetensors.numpy.save_file({name: table}, tmp_path / weights)
    shutil.copy(encoder / "tokenizer.json", (tmp_path / weights).parent)
    np.testing.assert_array_equal(load_vectors(tmp_path).lookup(["zebra"]), load_vectors(encoder).lookup(["zebra"]))


@pytest.mark.parametrize("kind", ["subwords", "words"])
def test_unseen_words_keep_their_vectors_and_other_scripts_go(encoder, kind):
    vocabulary = build_vocabulary(sample("en").text.tolist(), kind, [load_vectors(encoder)])
    [zebra] = vocabulary.tokenizer.encode(["Zebra"], 9).ids
    source, kept = load_vectors(encoder).lookup(["zebra"])[0], vocabulary.table[zebra]
    assert np.corrcoef(source, kept)[0, 1] > 0.95
    assert not any("зебра" in piece for piece in vocabulary.pieces)


def test_the_table_is_chosen_by_script(monkeypatch):
    monkeypatch.setattr("hf_textclf.vocabulary.vocabulary.load_vectors", lambda source: source)
    english, japanese = sample("en").text.tolist(), sample("ja").text.tolist()
    assert pretrained_vectors("auto", [*english, "¯\\_(ツ)_/¯"]) == [ENGLISH_TABLE]
    assert pretrained_vectors("auto", english + japanese[:30]) == [MULTILINGUAL_TABLE]
    assert pretrained_vectors(["auto", "mine"], english) == [ENGLISH_TABLE, "mine"]
    assert pretrained_vectors("auto", japanese) == [MULTILINGUAL_TABLE, JAPANESE_WORDS]


def test_a_multilingual_table_keeps_english_for_japanese_data():
    keys = ["▁", "の", "請求", "▁login", "▁мир", "这", *set("".join(sample("ja").text)) - {" ", "の"}]
    vectors = Vectors(
        keys, np.random.default_rng(0).normal(size=(len(keys), 8)), "a/b", scores=np.full(len(keys), -5.0)
    )
    assert {"請求", "▁login", "▁мир", "这"} & set(
        build_vocabulary(sample("ja").text.tolist(), "subwords", [vectors]).pieces
    ) == {"請求", "▁login"}


@pytest.mark.parametrize(
    ("language", "tokens", "name", "method"),
    [
        ("en", None, "v.bin", "cbow"),
        ("ja", None, "v.txt", "skip-gram"),
        ("ja", "characters", "v.vec", "cbow"),
        ("ja", "mecab", "v.bin", "cbow"),
    ],
)
def test_trained_vectors_feed_a_model_that_never_needs_them_again(tmp_path, notes, language, tokens, name, method):
    hf_textclf.train_vectors(
        sample(language), tmp_path / name, tokens=tokens, method=method, size=16, epochs=20, min_rows=2
    )
    model = hf_textclf.train(
        sample(language), tmp_path / "model", embeddings=tmp_path / name, tokens=tokens, epochs=2, validation_folds=1
    )
    assert model.report["table"]["coverage"] > 0.8
    assert "covering" in notes.text
    (tmp_path / name).unlink()
    rows = sample(language)
    assert np.mean(TextClassifier.from_pretrained(tmp_path / "model").predict(rows.text) == rows.label) > 0.9
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in model.folder.iterdir())
