"""Tokenizers of every kind, each as one plain tokenizer.json."""

import json
import math
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

from ..models.segmentation import segment, tagger
from ..runtime.text_rules import PAD, SCORE_STEP, UNKNOWN, UNKNOWN_ID, WORD_START, TextRules
from ..runtime.tokenizing import require_mecab

WORD_KINDS = ("words", "clean-words", "mecab")
STOP_WORDS = "i a an the and or if is are am it this that of from in on".split()
_FENCE = "\ue000"


def unigram_json(scores: Mapping[str, float], rules: TextRules) -> str:
    """A subword tokenizer over pieces and their log-probabilities. Ids follow the order given, from 2."""
    rounded = [(piece, min(-1, round(score / SCORE_STEP)) * SCORE_STEP) for piece, score in scores.items()]
    tokenizer = Tokenizer(models.Unigram([(PAD, 0.0), (UNKNOWN, 0.0), *rounded], UNKNOWN_ID))
    tokenizer.normalizer, tokenizer.pre_tokenizer = rules.normalizer(), rules.pre_tokenizer()
    return tokenizer.to_str()


def word_tokenizer(words: Iterable[str], kind: str) -> Tokenizer:
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate([PAD, UNKNOWN, *words])}, UNKNOWN))
    steps = [TextRules().normalizer()]
    if kind == "clean-words":
        patterns = [
            f"[{re.escape(string.punctuation)}]",
            r"(?<!\S)(?=\S*\d)\S+",
            rf"(?<!\S)(?:{'|'.join(STOP_WORDS)})(?!\S)",
        ]
        steps += [normalizers.Replace(Regex(pattern), " ") for pattern in patterns]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer() if kind == "words" else pre_tokenizers.WhitespaceSplit()
    return tokenizer


def pieces_of(tokenizer_json: str) -> list[str]:
    """A tokenizer's vocabulary, in id order."""
    vocabulary = json.loads(tokenizer_json)["model"]["vocab"]
    if isinstance(vocabulary, dict):
        return sorted(vocabulary, key=vocabulary.__getitem__)
    return [piece for piece, _ in vocabulary]


def normalize_all(strings: Sequence[str], rules: TextRules) -> list[str]:
    normalizer, done = rules.normalizer(), []
    for start in range(0, len(strings), 500):  # a call has a fixed cost, and a very long string a growing one
        joined = _FENCE.join(text.replace(_FENCE, "") for text in strings[start : start + 500])
        done += normalizer.normalize_str(joined).split(_FENCE)
    return done


def frequent(rows: Counter[str], min_rows: int) -> list[str]:
    """The entries found in enough rows, commonest first. What stands in only a few may be a name or a number."""
    return sorted((entry for entry in rows if rows[entry] >= min_rows), key=lambda entry: (-rows[entry], entry))


def common_words(texts: Sequence[str], kind: str, min_rows: int) -> list[str]:
    if kind == "mecab":
        require_mecab()
    cutter = word_tokenizer([], kind)
    normalize, cut = cutter.normalizer.normalize_str, cutter.pre_tokenizer.pre_tokenize_str
    prepared = map(segment, texts) if kind == "mecab" else texts
    rows = Counter(word for text in prepared for word in {word for word, _ in cut(normalize(text))})
    return savable_words(rows, min_rows) if kind == "mecab" else frequent(rows, min_rows)


def savable_words(rows: Counter[str], min_rows: int) -> list[str]:
    """Of MeCab's words, commonest first. Two rows are enough for one that its dictionary knows to be no name."""
    return [word for word in frequent(rows, min(2, min_rows)) if rows[word] >= min_rows or _is_ordinary_word(word)]


def _is_ordinary_word(word: str) -> bool:
    return all(not node.is_unk and node.feature[1] != "固有名詞" for node in tagger()(word))


def common_characters(texts: Sequence[str], rules: TextRules, min_rows: int) -> list[str]:
    """Normalised, and commonest first. A character alone names nobody, so two rows are enough for it."""
    by_row = [set(unicodedata.normalize("NFKC", text)) for text in texts]  # which joins a voicing mark to its letter
    distinct = sorted(set().union(*by_row))
    forms = dict(zip(distinct, normalize_all(distinct, rules), strict=True))
    rows = Counter(form for found in by_row for form in set("".join(map(forms.__getitem__, found))))
    del rows[" "]
    return frequent(rows, min(2, min_rows))


def learn_pieces(
    texts: Sequence[str], public: Sequence[str], rules: TextRules, size: int, min_rows: int, longest: int
) -> dict[str, float]:
    """The characters of `texts` and subwords of their `public` parts, with log-probabilities.

    The pieces come from BPE, because the Unigram trainer gives other ids on every run.
    """
    characters = common_characters(texts, rules, min_rows)
    rows: Counter[str] = Counter()
    if longest > 1:
        bpe = Tokenizer(models.BPE())
        bpe.pre_tokenizer = pre_tokenizers.Sequence(
            [rules.pre_tokenizer(), pre_tokenizers.Split(Regex("[、。]"), "isolated")]
        )
        trainer = trainers.BpeTrainer(
            vocab_size=size, min_frequency=max(2, min_rows), max_token_length=longest, show_progress=False
        )
        bpe.train_from_iterator(normal := normalize_all(public, rules), trainer)
        ids = Counter(token for encoding in bpe.encode_batch_fast(normal) for token in set(encoding.ids))
        rows.update({piece: ids[token] for piece, token in bpe.get_vocab().items() if token in ids})
    kept = list(dict.fromkeys([*characters, *frequent(rows, min_rows)]))[:size]
    total = 2 * (rows.total() or len(characters)) + 2
    return {WORD_START: -math.log(total), **{piece: math.log(max(rows[piece], 1) / total) for piece in kept}}
