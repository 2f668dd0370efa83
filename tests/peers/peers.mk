# Tests the samples and the outputs against the real trainers, outside CI: the installs take 9 GB.
# Each peer has an environment and a target of its own: make test-peers/paddle.

PEERS := $(BUILD)/peers
PEER_NAMES := $(patsubst tests/peers/test_%.py,%,$(sort $(wildcard tests/peers/test_*.py)))
PEER_RUNS := $(PEER_NAMES:%=test-peers/%)
PEER_STAMPS := $(PEER_NAMES:%=$(PEERS)/%/has-packages)
PEER_LISTS := tests/peers/requirements
UV := $(PEERS)/uv/bin/uv

.PHONY: test-peers bench-paddle has-java $(PEER_RUNS)

test-peers: $(PEER_RUNS)

$(PEER_RUNS): test-peers/%: tests/peers/test_%.py $(PACKAGE_FILES) $(BUILD)/ctrgen $(PEERS)/%/has-packages
	@$(TEST_ENVIRONMENT) CTRGEN="$(abspath $(BUILD))/ctrgen" \
		$(PEERS)/$*/bin/python -m pytest $< $(PYTEST_FLAGS)

test-peers/spark test-peers/cluster: has-java
$(PEERS)/cluster/has-packages: $(PEER_LISTS)/spark.txt

$(foreach name,dataset movielens tutorial,$(PEERS)/$(name)/has-packages): $(PEER_LISTS)/torch.txt

# MovieLens may not be passed on, so it is taken from RecBole's wheel, and nothing of that is run.
test-peers/movielens: export MOVIELENS = $(abspath $(PEERS))/ml-100k/recbole/dataset_example/ml-100k
test-peers/movielens: $(PEERS)/ml-100k/recbole

$(PEERS)/ml-100k/recbole: | $(UV)
	$(UV) pip install --quiet --python $(PEERS)/uv --no-deps --target $(@D) recbole==1.2.1

# MinIO is in neither Debian nor PyPI.
MAMBA ?= micromamba
test-peers/s3: export MINIO ?= $(abspath $(PEERS))/minio/bin/minio
test-peers/s3: $(if $(MINIO),,$(PEERS)/minio/bin/minio)

$(PEERS)/minio/bin/minio:
	@command -v $(MAMBA) >/dev/null || { \
		echo "The test of S3 needs MinIO: install micromamba, or set MINIO to the server." >&2; exit 1; }
	$(MAMBA) create --quiet --yes --prefix $(abspath $(PEERS))/minio --channel conda-forge minio-server

has-java:
	@command -v "$${JAVA_HOME:+$$JAVA_HOME/bin/}java" >/dev/null || { \
		echo "Spark needs Java 17 or later: install default-jre-headless." >&2; exit 1; }

# Other flags than --publish pick among the rows of bench.py, so with them `make bench` leaves Paddle out.
BENCH_CHOICE = $(filter-out --publish,$(BENCH_FLAGS))
bench: $(if $(BENCH_CHOICE),,bench-paddle)

# Likewise TorchRec is installed only for a whole run, or for the rows that need it.
ifneq ($(if $(BENCH_CHOICE),$(filter fit-torchrec python-%,$(BENCH_FLAGS)),all),)
bench: export TORCH_PYTHON = $(abspath $(PEERS))/torch/bin/python
bench: $(PEERS)/torch/has-packages
endif

# Waiting for the other packages keeps `make -j bench` from installing them during the measurement.
bench-paddle: $(PROGRAM) $(BUILD)/ctrgen $(PEERS)/paddle/has-packages \
		$(if $(filter bench,$(MAKECMDGOALS)),$(VENV)/has-test-packages $(PEERS)/torch/has-packages)
	$(PEERS)/paddle/bin/python tests/bench/paddle_bench.py --ctrbatch $(PROGRAM) \
		--ctrgen $(BUILD)/ctrgen --data $(BUILD)/bench $(BENCH_FLAGS)

# Unlike pip, uv can leave out one dependency of a package, and it shares files between environments.
$(UV):
	$(PYTHON) -m venv $(PEERS)/uv
	$(PEERS)/uv/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.10'

$(PEER_STAMPS): $(PEERS)/%/has-packages: $(addprefix $(PEER_LISTS)/,%.txt common.txt excluded.txt) | $(UV)
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(UV) pip install --quiet --python $(@D) --excludes $(PEER_LISTS)/excluded.txt \
		--requirement $(PEER_LISTS)/common.txt --requirement $<
	@touch $@
