"""The names that people give to columns and sheets. They are evidence; the contents have the last word."""

import hashlib
import re

from .cells import fold

SUBJECT = frozenset("subject title headline 件名 タイトル 題名 見出し".split())
TEXT = frozenset(
    "text texts body sentence content message review utterance query inquiry enquiry document tweet reviewtext "
    "commenttext messagebody 本文 テキスト 文章 文 内容 問い合わせ内容 お問い合わせ内容 問合せ内容 問い合わせ "
    "お問い合わせ レビュー メッセージ 発話".split()
)
# As often a remark on the row as its text.
MAYBE_TEXT = frozenset("comment comments description question feature features コメント 質問 詳細".split())
LABEL = frozenset(
    "label labels category categories class tag tags cats choice intent topic sentiment rating stars target "
    "分類 ラベル カテゴリ カテゴリー 区分 種別 種類 タグ クラス 評価".split()
)
KNOWN = SUBJECT | TEXT | MAYBE_TEXT | LABEL

HEADING = re.compile(
    r"^(id|no\.?|date|time|from|type|status|channel|team|feedback|details?|reason)$|(?<![ぁ-ん])(日|番号|部署|経路)$|の声$|意見$"
)
SOME_LABEL = re.compile(r"^(?!pred|予測).*(label|ラベル|(category|class|intent|topic)name|(分類|カテゴリ)名)$")
PERSON = re.compile(
    r"(name|address|annotator|author|assignee)$|^(customer|user|agent|company)$|氏名|名前|住所|[客者社]名|者$"
)
REMARK = re.compile(r"answer|reply|response|resolution|^(\w*notes?|memo|remarks?)$|回答|返信|対応|備考|メモ")
SIGNED_LABEL = re.compile(r"sentiment|polarity|stance|rating|score|感情|極性|評価")
ASIDE_SHEET = re.compile(r"readme|notes?$|instruction|legend|lookup|master|記入|使い方|説明|凡例|マスタ|手順|表紙")


def name_key(name: str) -> str:
    return re.sub(r"[_\-]", "", fold(name[:200]))


def digest(name: str) -> str:
    """Recognises a name that may be private, without giving it away."""
    return "sha256:" + hashlib.sha256(name_key(name).encode(errors="ignore")).hexdigest()[:12]


def is_called(name: str, *wanted: str) -> bool:
    """Each of `wanted` is a name or its digest."""
    return any(digest(name) == one if one.startswith("sha256:") else name_key(name) == name_key(one) for one in wanted)
