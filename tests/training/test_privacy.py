"""What a saved model gives away of the rows that it learned from."""

import tempfile

import pandas as pd
import pytest
from sheets import delimited, written
from support import QUICK, sample

from hf_textclf import predict_file, train
from hf_textclf.spec.options import TOKEN_KINDS
from hf_textclf.support.strings import without_identifiers
from hf_textclf.vocabulary.vocabulary import build_vocabulary

ADDRESSES = (
    "mail taroqx.hanako@mailqy.example, see https://portalqw.example/u/zyxxy or ring 09087654321 ０３１２３４５６７８"
)
FRAGMENTS = ["taroqx", "mailqy", "portalqw", "zyxxy", "8765", "2345", "yamadaqz", "鬼頭", "麗華"]


def saved_text(folder):
    return "".join(path.read_bytes().decode(errors="ignore") for path in folder.iterdir()).lower()


@pytest.mark.parametrize("tokens", TOKEN_KINDS)
def test_no_piece_is_an_address_a_number_or_a_name_in_a_few_rows(tokens):
    texts = sample("ja" if tokens in ("mecab", "subwords") else "en").text.tolist()
    texts[:60] = [f"{text} {ADDRESSES}" for text in texts[:60]]
    texts[60:65] = [f"{text} Yamadaqz 鬼頭麗華 Yamadaqz 鬼頭麗華" for text in texts[60:65]]
    pieces = build_vocabulary(texts, tokens).pieces
    assert not [piece for piece in pieces if any(fragment in piece for fragment in FRAGMENTS)]
    assert tokens == "characters" or any("ring" in piece for piece in pieces)


def test_a_saved_folder_and_a_continued_one(tmp_path):
    rows = sample("en")
    rows.loc[::4, "text"] += " " + ADDRESSES
    rows.loc[[1, 2, 301, 302], "text"] += " Yamadaqz"
    path = written(tmp_path, delimited([("Card 4111222233334444", "privacy"), *rows[:300].values]))
    first = train(path, tmp_path / "first", tokens="words", header_row=1, **QUICK)
    second = train(pd.DataFrame(rows[300:]), tmp_path / "second", from_model=first, epochs=1, validation_folds=1)
    for folder in (first.folder, second.folder):
        assert not [
            secret
            for secret in ("4111222233334444", "09087654321", *FRAGMENTS[:4], "yamadaqz")
            if secret in saved_text(folder)
        ]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("連絡はa.b@c.co.jpまで", "連絡は まで"),
        ("see www.example.org/a?b=1 or shop.example.com.", "see   or  ."),
        ("order AB12345x on 090-1234-5678", "order   on  "),
        ("in 2024 I paid 1,200 for 3.5 kg @ home", "in 2024 I paid 1,200 for 3.5 kg @ home"),
    ],
)
def test_what_counts_as_an_identifier(text, left):
    assert without_identifiers(text) == left


def test_a_rare_word_in_a_few_rows_leaves_no_trace_in_the_evidence(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_textclf.training.familiarity._EVERYDAY_TOKENS", 50)
    rows, found = sample("en"), []
    for count in (0, 5, 6):
        rows.loc[: count - 1, "text"] += " zebra"
        model = train(rows, tmp_path, **QUICK | {"embeddings": encoder, "epochs": 1})
        zebra, unused = model.familiarity(["zebra"])[0], model.checkpoint.weights("evidence.familiarity").min()
        found.append(
            (
                zebra > unused,
                model.checkpoint.weights("evidence.row_share")[model.tokenizer.encode(["zebra"], 9).ids].any(),
            )
        )
    assert found == [(False, False), (False, False), (True, True)]


def test_no_temporary_copy_outlives_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    predict_file(train(sample("en"), tmp_path / "m", **QUICK), sample("en"), tmp_path / "out.xlsx")
    assert not [path for path in scratch.rglob("*") if path.is_file()]
