# `make build` and `make demo` need only Go. The tests and linters install their tools in .cache.

GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT ?= .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# A small Python environment: onnxruntime from its makers' wheel, onnx, and the Python linters.
TOOLS := .cache/tools
TOOL_PACKAGES := onnxruntime==1.24.2 onnx==1.21.0 numpy==2.4.6 ruff==0.17.8 mypy==2.5.0

# A large one, with PyTorch. Set ONNX_GWP_PYTHON to use your own.
TORCH := .cache/torch
PYTHON := $(or $(ONNX_GWP_PYTHON),$(CURDIR)/$(TORCH)/bin/python)
PYTHON_READY := $(if $(ONNX_GWP_PYTHON),,$(TORCH)/installed)

# The shell expands the pattern, because the library may not exist yet when make reads this.
TEST_ENV := ONNX_GWP_ONNX_PYTHON="$(CURDIR)/$(TOOLS)/bin/python" \
	ONNXRUNTIME_LIB="$$(ls "$(CURDIR)/$(TOOLS)"/lib/python*/site-packages/onnxruntime/capi/libonnxruntime.*)"

VERSION ?= $(shell git describe --tags --always --dirty)
# The last is this machine's, with cgo: only such a build can load onnxruntime.
HOST = $(shell go env GOOS)_$(shell go env GOARCH)
PLATFORMS ?= $(foreach os,linux darwin windows,$(os)_amd64 $(os)_arm64) $(HOST)_cgo

.PHONY: build demo generate test test-full test-arm64 test-install lint bench dist

build:
	go build -o bin/onnx-gwp ./cmd/onnx-gwp

demo:
	go run ./cmd/onnx-gwp demo

generate:
	go generate ./...

test: $(TOOLS)/installed
	$(TEST_ENV) go test -timeout 30m ./...

test-full: $(TOOLS)/installed $(PYTHON_READY)
	$(TEST_ENV) ONNX_GWP_PYTHON="$(PYTHON)" go test -p 1 -timeout 0 -tags full $(TEST_FLAGS) ./...

# The kernels and the engine under qemu-user.
test-arm64:
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go test -short -exec qemu-aarch64 ./runtime/cpu/...

test-install:
	.ci/install

dist:
	.ci/dist "$(VERSION)" $(PLATFORMS)

lint: $(TOOLS)/installed $(GOLANGCI_LINT)
	go vet -tags full ./...
	$(GOLANGCI_LINT) run
	$(TOOLS)/bin/ruff check
	$(TOOLS)/bin/ruff format --check
	$(TOOLS)/bin/mypy

bench: build $(TOOLS)/installed $(PYTHON_READY)
	$(TEST_ENV) "$(PYTHON)" bench/compare.py

$(TOOLS)/installed: Makefile
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet $(TOOL_PACKAGES)
	touch $@

$(TORCH)/installed: bench/requirements.txt
	python3 -m venv $(TORCH)
	$(TORCH)/bin/pip install --quiet --requirement $<
	touch $@

$(GOLANGCI_LINT):
	GOBIN="$(abspath $(@D))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
