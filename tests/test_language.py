"""Whatever the code says to people has its Japanese."""

import ast
import re

import pytest
from support import QUICK, QUICK_FLAGS, ROOT, SAMPLES, sample

from hf_textclf import TextClfError, train
from hf_textclf.spec.language import catalogue, current_language, speaking, translated

SPEAKERS = {"TextClfError", "AllSeenError", "NoLabelledRowsError", "_QuoteError", "logger.info", "logger.warning"}
SPEAKERS |= {"display.note", "progress", "explaining_hub_errors", "translated", "_fail"}
JAPANESE = re.compile("[ぁ-ヶ一-龠]")


def spoken(node):
    """An expression's words, with a token for each part that varies."""
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value if isinstance(part, ast.Constant) else "§" for part in node.values)
    if isinstance(node, ast.BinOp):
        return spoken(node.left)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def test_every_message_is_in_the_catalogue():
    sources = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "hf_textclf").rglob("*.py"))
    calls = [node for source in sources for node in ast.walk(source) if isinstance(node, ast.Call)]
    messages = {spoken(part) for call in calls if ast.unparse(call.func) in SPEAKERS for part in call.args}
    for template in (ROOT / "hf_textclf").rglob("*.html.jinja"):
        messages |= set(re.findall(r'say\("([^"]+)"\)', template.read_text("utf-8")))
    # Here a varying part holds words too, and the catalogue has each whole.
    messages -= {"§ has § §. Its columns: §.", "On §:", "§: § row(s) with no label: row §.§"}
    assert len(messages) > 200
    with speaking("ja"):
        assert not [text for text in messages if re.search("[a-z]{2}", text) and not JAPANESE.search(translated(text))]


def test_every_entry_is_found_and_has_no_more_parts_than_its_key():
    with speaking("ja"):
        for english, japanese in catalogue().items():
            parts = [f"§{index}" for index in range(english.count("{}"))]
            assert translated(english.format(*parts)) == japanese.format(*parts)


@pytest.mark.parametrize(
    ("variables", "language"), [({"LANG": "ja_JP.UTF-8"}, "ja"), ({"LANG": "ja_JP.UTF-8", "LC_ALL": "en_US"}, "en")]
)
def test_the_locale_chooses_unless_told_otherwise(variables, language, monkeypatch):
    for name in ("LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert current_language() == language
    with speaking("en"):
        assert current_language() == "en"


def test_training_speaks_japanese_but_its_card_and_labels_stay(command, tmp_path):
    arguments = ["--output-dir", tmp_path / "model", "--report", tmp_path, "--language", "ja", *QUICK_FLAGS]
    code, out, said = command("train", SAMPLES / "support_en.csv", *arguments)
    assert code == 0
    assert "テキストは 'text'、ラベルは 'label'" in said
    assert all(word in out for word in ("適合率", "検証データ 72 件", "billing"))
    assert "確信度の高い誤り" in (tmp_path / "report.html").read_text("utf-8")
    assert "適合率" not in (tmp_path / "model" / "README.md").read_text("utf-8")


def test_errors_are_japanese_for_people_and_english_for_programs(command, tmp_path):
    arguments = [SAMPLES / "support_en.csv", "--output-dir", tmp_path, "--label-column", "分類", "--language", "ja"]
    assert re.fullmatch(
        r"エラー: .* に列 '分類' がありません。列は次のとおりです: text, label。\n", command("train", *arguments)[2]
    )
    with speaking("ja"), pytest.raises(TextClfError, match="has no column"):
        train(sample("en"), tmp_path, label_column="分類", **QUICK)
