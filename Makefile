# Each target makes the virtual environment that it needs.
PYTHON ?= python3
INSTALL = -m pip install --quiet --constraint deploy/constraints.txt --editable
BIN = .venv/bin
DATA ?= ../shared/data
# Everyday pictures for the retina check. Debian's opencv-doc and mate-backgrounds install these.
PHOTOGRAPHS ?= /usr/share/doc/opencv-doc/examples/data /usr/share/backgrounds/mate/nature
TORCH ?= torch==2.13.0+cpu
# Home Assistant needs a newer Python than the project does.
HOME_ASSISTANT_PYTHON ?= python3.14
# More than the cores, since most tests wait for a daemon or a broker.
WORKERS ?= 6

.PHONY: demo test quick lint model networks accuracy bench soak lowest arm arm-wheels home-assistant

demo: .venv-demo/installed
	.venv-demo/bin/retinagate demo

# The tests start hundreds of commands, and none of them should have to compile the package.
test: .venv/installed
	$(BIN)/python -m compileall -q retinagate
	$(BIN)/pytest --numprocesses $(WORKERS)

quick: .venv/installed
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The quantiser is kept, since enrolled people's index codes are stored with their templates.
TRAIN = train $(DATA)/identity/train --out models --credits models/CREDITS.txt --keep-index

model: .venv/installed
	$(BIN)/retinagate $(TRAIN)

networks: .venv-networks/installed
	.venv-networks/bin/python -m retinagate.training.networks $(DATA)/identity/train build/networks $(PHOTOGRAPHS)
	.venv-networks/bin/retinagate $(TRAIN) --networks build/networks

accuracy: .venv/installed
	$(BIN)/python -m benchmarks.accuracy $(DATA)
	$(BIN)/python -m benchmarks.features $(DATA)
	$(BIN)/python -m benchmarks.visits $(DATA)
	$(BIN)/python -m benchmarks.visits $(DATA) --lights 2 --visits 100
	$(BIN)/python -m benchmarks.lens $(DATA) --share 0.25
	$(BIN)/python -m benchmarks.challenge

bench: .venv/installed .venv-peer/installed
	$(BIN)/python -m benchmarks.recognition $(DATA) .venv-peer/bin/python
	$(BIN)/python -m benchmarks.daemon $(DATA)
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.staff
	$(BIN)/python -m benchmarks.camera
	$(BIN)/python -m benchmarks.console

soak: .venv/installed
	$(BIN)/python -m benchmarks.soak

lowest: .venv/installed
	UV=$(BIN)/uv deploy/check-lowest.sh

arm: .venv/installed .arm/python
	$(BIN)/python deploy/arm/check.py .arm/python

arm-wheels: .venv/installed
	UV=$(BIN)/uv deploy/check-arm-wheels.sh

home-assistant: .venv/installed .venv-home-assistant/installed
	$(BIN)/python -m tests.home_assistant.trial .venv-home-assistant/bin/python

.venv/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) '.[dev]'
	touch $@

.venv-demo/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) '.[demo]'
	touch $@

# pip must know where PyTorch's CPU build is, as through PIP_EXTRA_INDEX_URL or PIP_FIND_LINKS.
.venv-networks/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) '.[demo,train]' '$(TORCH)'
	touch $@

.arm/python: pyproject.toml deploy/constraints.txt deploy/arm/fetch.sh | .venv/installed
	UV=$(BIN)/uv deploy/arm/fetch.sh $(@D)

.venv-home-assistant/installed: tests/home_assistant/requirements.txt | .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(HOME_ASSISTANT_PYTHON) $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --requirement $<
	touch $@

# The peer is under the AGPL: it lives in an environment of its own, and is only called.
.venv-peer/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet retinalysis-registration==1.0.0
	touch $@
