PYTHON ?= python3
EMBEDDINGS ?= auto
BIN := .venv/bin
OLD_TRANSFORMERS := 4.57.1 5.0.0 5.5.0
SAMPLES := hf_textclf/demo/samples

.PHONY: demo test test-lowest benchmark

demo: .venv/.installed
	for language in en ja; do \
		awk 'NR > 1 && NR % 3 == 0 { sub(/[^,]*$$/, "") } 1' $(SAMPLES)/support_$$language.csv > demo-$$language.csv && \
		$(BIN)/hf-textclf fill demo-$$language.csv --output demo-$$language.xlsx --language $$language \
			--output-dir demo-model-$$language --embeddings $(EMBEDDINGS) || exit; \
	done
	$(BIN)/hf-textclf predict demo-model-en "I was charged twice this month" "Where is my parcel?"
	$(BIN)/hf-textclf predict demo-model-ja "パスワードを忘れました" "サイズが合わないので返したいです"
	@echo "The filled sheets are demo-en.xlsx and demo-ja.xlsx."
	@echo "To try the models in the browser: $(BIN)/hf-textclf demo demo-model-ja demo-model-en"

test: .venv/.installed-dev $(OLD_TRANSFORMERS:%=.venv/transformers/%)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest -n 2

# The tests again, on the lowest versions that pyproject.toml allows.
test-lowest: .venv/.installed-dev
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install -q -c constraints.txt torch
	$(BIN)/uv pip install -q --python .venv-lowest --resolution lowest-direct -r pyproject.toml --extra dev -e .
	.venv-lowest/bin/pytest -n 2

# make benchmark CORPORA="corpora/trec corpora/knbc"
benchmark: .venv/.installed-benchmarks
	$(BIN)/python benchmarks/beside_rivals.py $(CORPORA)

# Pushed models outlive our pins, so the tests also load them on these.
.venv/transformers/%: | .venv/.installed-dev
	$(BIN)/python -m pip install -q --no-compile --no-warn-conflicts --target $@ transformers==$*

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[$*]"
	touch $@
