# SPDX-License-Identifier: MIT
# The everyday commands; CMake does the building. Each installs the Debian or Ubuntu packages that
# it needs and the machine lacks, unless INSTALL_PACKAGES=no.

BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)

export CMAKE_GENERATOR ?= Ninja
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)

CONFIGURE = cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)

.PHONY: all demo test test-programs bench lint clean with-tests
.NOTPARALLEL:

all:
	@scripts/install-packages build
	$(CONFIGURE) -DPMUKIT_TESTS=OFF
	cmake --build $(BUILD)

demo: all
	$(BUILD)/pmukit stat -- gzip -1 --stdout $(BUILD)/pmukit > /dev/null

with-tests:
	@scripts/install-packages build cmocka $(PEERS)
	$(CONFIGURE) -DPMUKIT_TESTS=ON
	cmake --build $(BUILD)

test: PEERS = test
test: with-tests
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

test-programs: PEERS = test programs
test-programs: with-tests
	tests/programs/suite.sh --full $(BUILD)/pmukit

bench: PEERS = bench
bench: with-tests
	bench/run.sh $(BUILD)

lint:
	@scripts/install-packages build cmocka lint
	$(CONFIGURE) -DPMUKIT_TESTS=ON
	JOBS=$(JOBS) scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD)
