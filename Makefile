# Each target installs what it needs first; scripts/setup.sh lists the packages and directories.

SETUP := scripts/setup.sh
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
WARPOMP := $(TARGET_DIR)/release/warpomp

.PHONY: demo build test lint bench gpu-bundle ptx dist warpomp

demo: warpomp
	$(WARPOMP) cc -O2 examples/jacobi/jacobi.c -lm -o $(TARGET_DIR)/jacobi
	$(WARPOMP) inspect $(TARGET_DIR)/jacobi
	$(WARPOMP) run --profile $(TARGET_DIR)/jacobi

build: warpomp
	@$(SETUP) flang llvm19 llvm23

test: build
	@$(SETUP) baselines cublas test-tools
	cargo test --release --workspace --no-fail-fast
	scripts/test-install.sh $(TARGET_DIR)

lint:
	@$(SETUP) clang cuda llvm19 rust
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets -- -D warnings

# For example: make bench BENCH="dot --size large"
bench: build
	@$(SETUP) baselines
	cargo bench --quiet --package warpomp-bench --bench compare -- $(BENCH)

gpu-bundle: build
	@$(SETUP) baselines
	bench/bundle/pack.sh $(WARPOMP) $(TARGET_DIR)/gpu-bundle $(BUNDLES)

ptx: warpomp
	WARPOMP_REFRESH_PTX=1 cargo ptx-dumps

dist: warpomp
	@scripts/dist.sh $(WARPOMP) $(TARGET_DIR)/dist

warpomp:
	@$(SETUP) clang cuda rust
	cargo build --release --package warpomp
