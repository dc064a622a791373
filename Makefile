SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

VERSION ?= $(shell git describe --tags --match 'v*' --always --dirty 2>/dev/null || echo unknown)
BINARIES := ./services/nodemetadata ./rayop
LDFLAGS := -s -w -X github.com/nodewell-io/nodewell/services/daemon.version=$(VERSION)

# $(call pinned,MODULE,TOOL) is the path of a tool from tools/pinned, built on first use.
pinned = "$$(GOWORK=off go tool -modfile=$(CURDIR)/tools/pinned/$(1)/go.mod -n $(2))"

.PHONY: help demo test lint build generate bench pin

help: ## List the targets.
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## /{printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: build ## Run Nodewell on a local control plane. NODES=5000 for more Nodes, ONCE=1 to exit.
	@go build -tags dev -o bin/tools/demo ./tools/demo
	@exec bin/tools/demo $(if $(NODES),--nodes=$(NODES)) $(if $(ONCE),--once)

test: build ## Run the table, property and integration tests.
	go test -timeout 20m work

lint: ## Run golangci-lint, go vet and buf.
	$(call pinned,golangci-lint,golangci-lint) run ./... ./proto/...
	go vet -tags dev,e2e,bench work
	$(call pinned,buf,buf) lint proto
	$(call pinned,buf,buf) format --diff --exit-code proto

build: ## Build the binaries into bin/.
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/ $(BINARIES)

generate: ## Regenerate the gRPC code and the CRDs.
	cd proto && PATH="$$(dirname $(call pinned,generators,protoc-gen-go)):$$(dirname $(call pinned,generators,protoc-gen-go-grpc)):$$PATH" \
		$(call pinned,buf,buf) generate

bench: build ## Measure Nodewell beside its peers. RUN=regexp picks benchmarks, PEER=path names a peer.
	PEER='$(PEER)' go test -tags bench -count=1 -timeout 0 -v ./tools/bench -run '(?i)$(RUN)'
