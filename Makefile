PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The pins are for Python 3.11. Newer ones have no wheels of them, and take the latest versions.
PINS = $(if $(filter 3.11.%,$(shell $(BIN)/python --version)),--constraint constraints.txt)
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary $(PINS)
NO_DEVICE := 3

.PHONY: run test lint driver
# Two installs at once would spoil the environment.
.NOTPARALLEL:

# Measure every device, show the local leaderboard and export it. ARGS go to clbench-submit.
run: driver
	$(BIN)/clbench-submit $(ARGS)
	$(BIN)/clbench export results.csv

test: $(VENV)/dev.done driver
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/aggregator.done $(VENV)/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Where no driver offers a device, get one for the CPU.
driver: $(VENV)/aggregator.done
	@$(BIN)/clbench-submit --list-devices >/dev/null 2>&1; [ $$? -eq $(NO_DEVICE) ] || exit 0; \
	if [ "$$(uname -sm)" = "Linux x86_64" ]; then \
		echo "No OpenCL device. Installing the cpu extra, a download of about 280 MB."; \
		$(PIP) --editable '.[cpu]'; \
	else \
		echo "No OpenCL device. Installing the distribution's PoCL."; \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		if command -v apt-get >/dev/null; then \
			$$sudo apt-get update && $$sudo apt-get install --yes pocl-opencl-icd; \
		elif command -v dnf >/dev/null; then \
			$$sudo dnf install --assumeyes pocl; \
		fi; \
	fi; \
	$(BIN)/clbench-submit --list-devices

# One stamp for each extra that is installed.
$(VENV)/%.done: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
