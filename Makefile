PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python

.PHONY: table3 test quick lint docs site figures bench peers clean

table3: $(VENV)/.runtime
	$(RUN) reproduce/table3.py

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(RUN) -m pytest -n 2 --dist loadfile

quick: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(RUN) -m pytest -n 2 --dist loadfile -m "not slow"

lint: $(VENV)/.dev
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(VENV)/bin/lint-imports --no-cache

docs: $(VENV)/.dev
	$(RUN) tools/api_page.py

# Into build/site. A dead link or anchor fails it.
site: $(VENV)/.dev
	$(RUN) -m mkdocs build

# Table II and the closed-environment tables read DRIP_DATA. Without it they write *_standin files.
figures: table3
	$(RUN) reproduce/tradeoff.py
	$(RUN) reproduce/figure8.py
	$(RUN) reproduce/table1.py
	$(RUN) reproduce/figure5.py
	$(RUN) reproduce/figure6.py
	$(RUN) reproduce/closed_tables.py
	$(RUN) reproduce/table2.py --ablation
	$(RUN) reproduce/figure7.py
ifdef DRIP_DATA
	$(RUN) reproduce/figure7.py --standin
	$(RUN) benchmarks/provable.py
	$(MAKE) peers
endif

peers: $(VENV)/.runtime
	$(RUN) -m pip install --quiet -e ".[peers]"
	$(RUN) benchmarks/peers.py
	$(RUN) benchmarks/embeddings.py

bench: $(VENV)/.runtime
	$(RUN) benchmarks/image_step.py
	$(RUN) benchmarks/kernel_correlation.py
	$(RUN) benchmarks/table_step.py
	$(RUN) benchmarks/one_record.py
	$(RUN) benchmarks/apply_speed.py --repeats 5
	$(RUN) benchmarks/apply_speed.py --rows 10000000 --repeats 1

$(RUN):
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements.txt | $(RUN)
	$(RUN) -m pip install --quiet -r requirements.txt
	touch $@

$(VENV)/.dev: pyproject.toml | $(RUN)
	$(RUN) -m pip install --quiet -e ".[dev]"
	touch $@ $(VENV)/.runtime

clean:
	rm -rf $(VENV) build dist .mypy_cache .pytest_cache .ruff_cache .hypothesis
