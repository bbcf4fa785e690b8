"""What the page says, in English and Japanese."""

MAX_CHARACTERS, MAX_ROWS, MAX_MEGABYTES, MINUTES_KEPT = 20_000, 100_000, 20, 5

_WORDS = {
    "title": ("Text classifier", "テキスト分類"),
    "tagline": (
        "See what a text is about, and which words say so.",
        "文章の分類と、その決め手になった言葉がわかります。",
    ),
    "try": ("Try a text", "試す"),
    "sheet": ("Label a sheet", "一括分類"),
    "scores": ("Scores", "精度"),
    "text": ("Text", "テキスト"),
    "placeholder": ("Type or paste a text", "文章を入力してください"),
    "classify": ("Classify", "分類する"),
    "examples": ("Examples", "例文"),
    "unsure": ("unsure", "判断できません (unsure)"),
    "no_tag": ("no tag", "該当なし"),
    "legend": (
        "Orange words speak for the top label, blue ones against it.",
        "オレンジは最上位のラベルの根拠、青はそれに反する言葉です。",
    ),
    "model": ("Model", "モデル"),
    "column": ("Text column (if it is not found by itself)", "テキストの列名 (自動で見つからないとき)"),
    "upload": ("CSV, TSV, Excel, JSON Lines or text", "CSV・TSV・Excel・JSON Lines・テキスト"),
    "label_sheet": ("Add labels", "ラベルを付ける"),
    "download": ("Your sheet with labels", "ラベル付きのファイル"),
    "sheet_limits": (
        f"Up to {MAX_ROWS:,} rows and {MAX_MEGABYTES} MB. Files are deleted after {MINUTES_KEPT} minutes.",
        f"{MAX_ROWS:,} 行・{MAX_MEGABYTES} MB まで。ファイルは {MINUTES_KEPT} 分後に削除されます。",
    ),
    "no_file": ("Choose a file first.", "ファイルを選んでください。"),
    "too_long": (f"The limit is {MAX_CHARACTERS:,} characters.", f"{MAX_CHARACTERS:,} 文字までです。"),
    "no_scores": ("This model has no recorded scores.", "このモデルには精度の記録がありません。"),
    "validation": ("On {:,} validation rows", "検証データ {:,} 件での結果"),
    "test": ("On {:,} test rows", "テストデータ {:,} 件での結果"),
    "this model": ("this model", "このモデル"),
    "majority class": ("majority class", "多数派クラス"),
    "label": ("label", "ラベル"),
    "accuracy": ("accuracy", "正解率"),
    "precision": ("precision", "適合率"),
    "recall": ("recall", "再現率"),
    "rows": ("rows", "件数"),
    "macro F1": ("macro F1", "マクロ F1"),
    "weighted F1": ("weighted F1", "加重 F1"),
    "macro average": ("macro average", "マクロ平均"),
    "weighted average": ("weighted average", "加重平均"),
}
ENGLISH, JAPANESE = ({key: pair[language] for key, pair in _WORDS.items()} for language in (0, 1))


def words_for(accept_language: str) -> dict[str, str]:
    return JAPANESE if accept_language.lower().startswith("ja") else ENGLISH
