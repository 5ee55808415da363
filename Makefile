PYTHON ?= python3
BIN := .venv/bin
# Four processes of one thread each: browser tests often wait, so two would leave the cores part idle.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 4 \
	--dist loadfile --no-loadscope-reorder
TEMPLATES := templates extraction/report/templates
STYLESHEETS := $(wildcard static/*.css static/*/*.css extraction/report/templates/*.css)
FORMAT_CSS := $(BIN)/css-beautify --indent-size 2 --end-with-newline
SERVER_PACKAGES = $(shell sed -n '/^dependencies/,/^]/p; /^postgres/p' pyproject.toml \
	| grep -v 'extraction only' | cut -s -d '"' -f 2)

.PHONY: demo server test quick test-hosting lint format

demo: .venv/.runtime
	@$(BIN)/conceptmatch demo $(ARGS)

# A copy rather than a link to the checkout, so that `git pull` leaves a running server alone.
# The libraries' own tests are not compiled: that would add a tenth to the size.
server: | .venv-server/bin/pip
	.venv-server/bin/pip install --no-compile --no-warn-conflicts $(SERVER_PACKAGES:%='%')
	.venv-server/bin/pip install --no-deps .
	.venv-server/bin/python -m compileall -q -j 0 -x /tests/ .venv-server/lib
	@echo "Next: .venv-server/bin/conceptmatch init, and then serve. See docs/deployment.md."

test: .venv/.dev
	@command -v chromium-headless-shell || command -v chromium \
		|| command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install chromium || echo "No Chromium could be installed."
	$(PYTEST) $(ARGS)

quick: .venv/.dev
	$(PYTEST) -n 2 -m 'not slow' $(ARGS)

test-hosting: .venv/.dev
	$(PYTEST) -n 2 -m hosting $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint $(TEMPLATES) --check
	$(BIN)/djlint templates --extension jinja --profile jinja --check
	for file in $(STYLESHEETS); do $(FORMAT_CSS) $$file | diff $$file - || exit 1; done
	! LC_ALL=C.UTF-8 grep -rnE --exclude='*.svg' '.{121}' $(TEMPLATES) static
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff format .
	-$(BIN)/djlint $(TEMPLATES) --reformat --quiet
	-$(BIN)/djlint templates --extension jinja --profile jinja --reformat --quiet
	$(FORMAT_CSS) --replace $(STYLESHEETS)

.venv/bin/pip .venv-server/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "conceptmatch needs Python 3.15 or later; try: make PYTHON=python3.15")'
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e '.[dev]'
	@touch $@ .venv/.runtime
