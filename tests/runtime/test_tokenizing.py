import multiprocessing
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import odd_text, sample
from tokenizers import Tokenizer

from hf_textclf.runtime.text_rules import TextRules
from hf_textclf.runtime.tokenizing import TextTokenizer
from hf_textclf.vocabulary.tokenizer_building import learn_pieces, unigram_json
from hf_textclf.vocabulary.vocabulary import build_vocabulary

RULES = [TextRules(), TextRules(split_punctuation=True), TextRules(split_punctuation=True, strip_accents=True)]


def assert_same_ids(definition, texts, limit=10_000):
    ours = TextTokenizer(definition)
    assert ours.twin is not None
    expected = [encoding.ids[:limit] for encoding in Tokenizer.from_str(definition).encode_batch_fast(texts)]
    for _ in range(2):  # the second time, the words are remembered
        assert [ids.tolist() for ids in ours.encode(texts, limit).rows()] == expected


@pytest.fixture(scope="module", params=RULES, ids=str)
def definition(request):
    return unigram_json(
        learn_pieces(texts := [*sample("ja").text, *sample("en").text], texts, request.param, 1500, 2, 8), request.param
    )


@settings(max_examples=60)
@given(st.lists(odd_text, max_size=40), st.sampled_from([1, 5, 500]))
def test_compiled_tokenizer_gives_the_ids_of_tokenizers(definition, texts, limit):
    assert_same_ids(definition, texts, limit)


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_every_character_is_normalised_as_tokenizers_does(rules):
    characters = [
        chr(point)
        for point in range(0x20000)
        if not 0xD800 <= point < 0xE000 and (point < 0x3400 or point >= 0xF900 or point % 50 == 0)
    ]
    characters = [
        character for character in characters if unicodedata.category(character) != "Cn" or ord(character) > 0x1F000
    ]
    # Every character is a piece, so that a wrong one cannot hide behind the unknown token.
    assert_same_ids(unigram_json(dict.fromkeys(["▁", *characters], -3.0), rules), [f"は{c}e{c}" for c in characters])


@settings(max_examples=60)
@given(
    st.dictionaries(st.from_regex("▁?[abc]{1,4}", fullmatch=True), st.sampled_from([-1.0, -2.0, -3.0, -30.0])),
    st.lists(st.text("abcd ", max_size=14), min_size=10, max_size=30),
)
def test_ties_and_unknown_runs_are_settled_alike(scores, texts):
    assert_same_ids(unigram_json({"▁": -2.0, **scores}, TextRules()), texts)


@pytest.mark.parametrize("kind", ["subwords", "characters", "mecab"])
def test_width_and_form_do_not_matter_but_voicing_does(kind):
    tokenizer = build_vocabulary(["ﾊﾞｸﾞです", "バグが出た", "ハクです", "ハクが出た"], kind, min_rows=2).tokenizer
    *same, other = (
        ids.tolist()
        for ids in tokenizer.encode(["バグ", "ﾊﾞｸﾞ", unicodedata.normalize("NFD", "バグ"), "バグ\n", "ハク"], 9).rows()
    )
    assert same == [same[0]] * 4
    assert other != same[0]


def test_a_word_that_a_limit_cut_is_not_remembered_so(definition):
    tokenizer, text = TextTokenizer(definition), "xqz 𠮷z ❤\ufe0f abcdefghijklmnop abcdefghijklmnopq"
    whole = tokenizer.by_reference([text], 99).ids.tolist()
    for limit in range(1, len(whole) + 2):
        assert tokenizer.encode([text], limit).ids.tolist() == whole[:limit]


def test_curly_quotes_and_wave_dashes_are_plain_ones():
    tokenizer = build_vocabulary(['can\'t "go" 1~2', 'can\'t "stay" 3~4'], "subwords").tokenizer
    assert (
        tokenizer.encode(["can’t “go” 1〜2"], 99).ids.tolist() == tokenizer.encode(['can\'t "go" 1~2'], 99).ids.tolist()
    )


def test_cleaned_words_lose_punctuation_digits_and_stop_words():
    vocabulary = build_vocabulary(
        ["Is THE mp3-player, and 2 keys, [on] sale?", "player keys sale"], "clean-words", min_rows=2
    )
    ids = vocabulary.tokenizer.encode(["Is THE mp3-player, and 2 keys, [on] sale?"], 99).ids
    assert [vocabulary.pieces[token] for token in ids] == ["player", "keys", "sale"]


def test_mecab_gives_the_same_ids_in_a_spawned_worker():
    texts = sample("ja").text.tolist()
    tokenizer = build_vocabulary(texts, "mecab").tokenizer
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(tokenizer.encode, ([*texts, "[PAD]"], 99))
    np.testing.assert_array_equal(found.ids, tokenizer.encode([*texts, "[PAD]"], 99).ids)
