PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench model

demo: .venv/.plain
	$(BIN)/slickwatch demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(PARTS)

model: .venv/.dev
	$(BIN)/slickwatch remake-demo-model "$(SLICKWATCH_DATA)" -o build/first.slick --epochs 180
	$(BIN)/slickwatch remake-demo-model "$(SLICKWATCH_DATA)" -o build/second.slick --epochs 75 --start build/first.slick
	$(BIN)/slickwatch remake-demo-model "$(SLICKWATCH_DATA)" -o models/demo.slick --epochs 40 --start build/second.slick

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml constraints-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints-dev.txt -e '.[train,dev]'
	touch $@ .venv/.plain
