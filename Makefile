PYTHON ?= python3
VENV ?= .venv
A9A ?= data/downloads

BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
MLFIT := $(BIN)/mlfit
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint data a9a bench accuracy coverage docs lesson
.DELETE_ON_ERROR:

demo: $(VENV)/.core
	$(MLFIT) fit-linear data/penguins.csv --target body_mass_g --features species,flipper_length_mm
	@echo
	$(MLFIT) fit-linear data/penguins.csv --formula 'log(body_mass_g) ~ species + sex + log(flipper_length_mm)' --na NA --errors robust --effects
	@echo
	$(MLFIT) fit-logistic data/penguins.csv --target sex --na NA --features species,bill_depth_mm,body_mass_g --holdout 0.2
	@echo
	$(MLFIT) compare data/breast_cancer.csv --l2 1 --standardize --holdout 0.2 --tol 1e-3

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

data:
	$(PYTHON) data/download.py data/downloads

a9a: $(VENV)/.core $(if $(filter data/downloads,$(A9A)),data)
	$(MLFIT) compare "$(A9A)/a9a" --test "$(A9A)/a9a.t" --l2 0,1 --max-iter 50

bench: $(VENV)/.peers
	$(BIN)/python -m compileall -q mlfit
	$(BIN)/python benchmarks/bench.py $(ROWS) $(if $(SEEDS),--seeds $(SEEDS))

accuracy: $(VENV)/.peers
	$(BIN)/python benchmarks/accuracy.py $(NIST)

coverage: $(VENV)/.core
	$(BIN)/python benchmarks/interval_coverage.py

docs: $(VENV)/.core
	$(BIN)/python docs/generate_options.py

lesson: $(VENV)/.plot $(if $(filter data/downloads,$(A9A)),data)
	$(BIN)/python docs/generate_lesson.py "$(A9A)"

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.plot: $(VENV)/.%: $(VENV)/.core
	$(INSTALL) --editable ".[$*]"
	touch $@

$(VENV)/.peers: $(VENV)/.core benchmarks/requirements.txt
	$(INSTALL) --editable ".[all]" --requirement benchmarks/requirements.txt
	touch $@
