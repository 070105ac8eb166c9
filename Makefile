PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(shell bash .ci/find-python $(PYTHON_VERSION) || echo python3)
CHECK_VERSION := import sys; \
	sys.version_info >= tuple(map(int, "$(PYTHON_VERSION)".split("."))) or sys.exit(1)
BIN := .venv/bin
INSTALLED := .venv/installed

# The matrices are small, so threads inside BLAS only get in each other's way.
export OPENBLAS_NUM_THREADS ?= 1

.PHONY: book test browser pdf lab lint mutants sampled-mutants seeds bench stream accuracy peers release grade clean

book: $(INSTALLED)
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Reads the pages that `make book` left.
browser: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 tests/browser

# Fails if anything runs off the page, or a character or reference is missing.
pdf: $(INSTALLED)
	@command -v latexmk >/dev/null || { echo "TeX is needed: see docs/publishing.md"; exit 1; }
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --builder latex
	cd _build/latex && latexmk -pdfxe -silent -halt-on-error book.tex
	@! grep -aE '^(Overfull|Missing character)|Warning: .* undefined on' _build/latex/book.log
	@echo "The book is _build/latex/book.pdf"

lab: $(INSTALLED)
	$(BIN)/jupyter lab chapters

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

mutants: $(INSTALLED)
	$(BIN)/python -m audit.mutants $(CHAPTERS)
	$(if $(CHAPTERS),,$(BIN)/python -m audit.theory)

seeds: $(INSTALLED)
	$(BIN)/python -m audit.seeds $(CHAPTERS)

sampled-mutants: $(INSTALLED)
	$(BIN)/python -m audit.theory --sample 30

bench: peers
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.scaling

# Streams 10^9 points, which takes several minutes more.
stream: $(INSTALLED)
	$(BIN)/python -m benchmarks.scaling --stream 1000

accuracy: peers
	$(BIN)/python -m benchmarks.noise
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.real_data
	$(BIN)/python -m benchmarks.defaults
	$(BIN)/python -m benchmarks.streaming

peers: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --no-deps --ignore-requires-python \
		--requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.install

release: $(INSTALLED)
	$(BIN)/python -m course release $(if $(SET),--set $(SET))

grade: $(INSTALLED)
	$(if $(and $(SET),$(FROM)),,$(error Usage: make grade SET=ps1 FROM=folder))
	$(BIN)/python -m course grade --set $(SET) $(OPTIONS) "$(FROM)"

clean:
	rm -rf _build build dist

$(INSTALLED): requirements.txt pyproject.toml .python-version
	@$(BIN)/python -c '$(CHECK_VERSION); import pip' 2>/dev/null || { \
		$(PYTHON) -c '$(CHECK_VERSION)' || { \
			echo "Python $(PYTHON_VERSION) or later is required: make PYTHON=/path/to/python"; \
			exit 1; }; \
		echo "Creating .venv"; $(PYTHON) -m venv --clear .venv; }
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@
