"""How text is normalised and split into words ahead of every subword tokenizer of ours.

Each rule acts on one character at a time (combining marks aside), which lets `unigram.py` turn the
whole chain into a lookup table.
"""

from dataclasses import dataclass

from tokenizers import Regex, normalizers, pre_tokenizers

from ..support.strings import LOOKALIKES

PAD, UNKNOWN = "[PAD]", "[UNK]"
PAD_ID, UNKNOWN_ID = 0, 1
WORD_START = "▁"
# Piece scores are multiples of this, so sums are exact and every implementation breaks ties alike.
SCORE_STEP = 1 / 1024


@dataclass(frozen=True)
class TextRules:
    """NFKC and lower case always; the rest follows the vocabulary's conventions."""

    split_punctuation: bool = False
    strip_accents: bool = False

    def normalizer(self) -> normalizers.Normalizer:
        # Only the Latin combining block goes: Japanese voicing marks lie outside it.
        accents = [normalizers.NFKD(), normalizers.Replace(Regex("[\u0300-\u036f]"), "")]
        return normalizers.Sequence(
            [
                *(accents if self.strip_accents else []),
                normalizers.NFKC(),
                normalizers.Lowercase(),
                *(normalizers.Replace(Regex(f"[{forms}]"), plain) for plain, forms in LOOKALIKES.items()),
                normalizers.Replace(Regex(rf"[\s{WORD_START}]"), " "),
                normalizers.Replace(Regex(r"[\p{Cc}\p{Cf}\x{FE0F}\x{FFFD}]"), ""),
            ]
        )

    def pre_tokenizer(self) -> pre_tokenizers.PreTokenizer:
        words = pre_tokenizers.BertPreTokenizer if self.split_punctuation else pre_tokenizers.WhitespaceSplit
        return pre_tokenizers.Sequence([words(), pre_tokenizers.Metaspace(WORD_START)])
