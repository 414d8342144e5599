# The work is done in tools/. Each target sets up what it needs under .build/.
PYTHON ?= python3
# For a single suite, as in: make scenario ARGS="-k install"
ARGS ?=
# The snapshot.json of an export, for make simulate and make lab, and how many of its workload clusters start.
export SNAPSHOT CLUSTERS
# With make -C, relative paths still mean the folder that the user is in.
export GPUOPS_CALLED_IN := $(PWD)

.DEFAULT_GOAL := help
COMMANDS := demo lab simulate test test-full test-matrix lint unit sanity units integration molecule component scenario bench docs probe dist clean
.PHONY: help python $(COMMANDS)

help:
	@echo 'make demo         run the site playbook against the lab'
	@echo 'make lab          keep a lab running, and print the variables that connect a playbook to it'
	@echo 'make simulate     run ansible-playbook ARGS against a copy of the estate in SNAPSHOT=file (make lab also takes SNAPSHOT)'
	@echo 'make test         lint, sanity, units, integration, molecule and the quick component tests'
	@echo 'make test-full    the slow tests that make test leaves out: the scenarios and the other component tests'
	@echo 'make test-matrix  the units and the site playbook on the oldest and the newest ansible-core and pyvmomi'
	@echo 'make lint         ruff, mypy and ansible-lint'
	@echo 'make unit         the fastest tests: tests/unit under plain pytest'
	@echo 'make sanity       ansible-test sanity'
	@echo 'make units        ansible-test units'
	@echo 'make integration  ansible-test integration, against one lab'
	@echo 'make molecule     converge, idempotence and verify for each role, on a fresh lab each'
	@echo 'make component    tests/component under pytest: the slower tests that start no process'
	@echo 'make scenario     tests/scenario under pytest'
	@echo 'make bench        measure the modules against their peers, whole runs, and the capacity calculations'
	@echo 'make docs         write docs/reference and the schema of the site file'
	@echo 'make probe        run the read-only integration targets against the vCenter in VMWARE_*, and list where the lab differs'
	@echo 'make dist         build the collection tarball in .build/dist'
	@echo 'make clean        remove .build'
	@echo
	@echo 'ARGS="..." narrows one suite, JOBS=N sets how many run at once, PYTHON=... picks the interpreter.'

python:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo 'Python 3.11 or later is needed, and "$(PYTHON)" is missing or older. Name one: make PYTHON=python3.12 $(MAKECMDGOALS)' >&2; \
	  exit 1; }

$(COMMANDS): python
	@exec "$(PYTHON)" -m tools $@ $(ARGS)
