import re
import shutil
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from support import QUICK, random_checkpoint, sample

from hf_textclf import train
from hf_textclf.hub.card import card_files
from hf_textclf.vocabulary.vector_sources import load_vectors


def test_metadata_is_filled_in(router):
    data = ModelCard.load(router.folder / "README.md").data
    assert (data.language, data.pipeline_tag, data.library_name) == (["ja"], "text-classification", "transformers")
    assert {result.metric_type: result.metric_value for result in data.eval_results}["accuracy"] == round(
        router.report["scores"]["accuracy"], 4
    )


def test_it_has_a_title_of_its_own_an_install_line_and_the_epochs_that_ran(router):
    report = router.checkpoint.report
    stopped_early = replace(router.checkpoint, report=replace(report, history=report.history[:3]))
    card = card_files(stopped_early)["README.md"].decode()
    assert f"\n# Japanese text classifier for {', '.join(router.labels[:4])} and 2 more\n" in card
    assert '\npip install torch "transformers>=4.57.1"\n' in card
    assert "| epochs | 3 |" in card


@pytest.mark.parametrize(
    ("written", "license"),
    [("\n- mit\n- cc-by-nc-4.0", "cc-by-nc-4.0"), (" [mit]", "mit"), (" 'mit'", "mit"), (" []", None), (" [a", None)],
)
def test_a_source_may_list_its_licences(encoder, tmp_path, written, license):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    (folder / "README.md").write_text(f"---\nlicense:{written}\n---\nlicense: gpl\n")
    assert load_vectors(folder).license == license


def test_its_snippets_run(router, monkeypatch, capsys):
    monkeypatch.chdir(router.folder)
    snippets = re.findall(r"```python\n(.*?)```", (router.folder / "README.md").read_text("utf-8"), re.DOTALL)
    assert len(snippets) == 2
    for snippet in snippets:
        exec(snippet, {})
        assert router.predict("ここに文章を入力してください")[0] in capsys.readouterr().out


def test_the_snippet_asks_for_every_tag_even_without_cutoffs(router):
    checkpoint = random_checkpoint(router.checkpoint.tokenizer_json, label_kind="multi")
    assert b"top_k=None" in card_files(checkpoint)["README.md"]


def test_labels_stay_text(encoder, tmp_path):
    nasty = {"billing": "<script>x</script>", "bug": "a|b [c](http://d) {{ 7*7 }}", "account": "`x` _y_ ![i](j)"}
    rows = sample("en").replace({"label": nasty})
    train(rows, tmp_path, multi_label=False, examples=["one\n---\ntwo"], **QUICK | {"embeddings": encoder})
    card = ModelCard.load(tmp_path / "README.md")
    page = MarkdownIt("commonmark").enable("table").render(card.text)
    assert (card.data.license, card.data["widget"]) == ("apache-2.0", [{"text": "one --- two"}])
    assert ("<script" in page, "<a " in page, "<em>" in page, page.count("<img")) == (False, False, False, 1)
    assert "<td>a|b [c](http://d) {{ 7*7 }}</td>" in page
    assert "<script" not in (tmp_path / "confusion.svg").read_text("utf-8")
