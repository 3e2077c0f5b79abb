# The one entry point for building and checking. `make help` lists the targets.

# A binary calls itself NUMBER+COMMIT. Give COMMIT where there is no checkout, or VERSION to replace both.
NUMBER := $(shell sed -n 's/^const number = "\(.*\)"/\1/p' cmd/controllerd/release.go)
COMMIT ?= $(shell test -e .git && git describe --always --abbrev=7 --exclude='*' --dirty=.dirty 2>/dev/null)
VERSION ?=
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BASE ?= HEAD
KAFKA_VERSIONS := 4.4.0 4.0.2 3.9.2 3.3.2

# The linter is built once, outside the checkout. Choose a version that conda-forge has, since CI takes it from there.
LINT_VERSION := 2.12.2
LINT_DIR := $(HOME)/.cache/controllerd/golangci-lint/$(LINT_VERSION)/bin
LINT := $(LINT_DIR)/golangci-lint

GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)'

.PHONY: build test test-race test-kafka test-upgrade test-browser test-promtool test-compose test-kubernetes chaos chaos-ci bench bench-short lint release clean help

build: ## build bin/controllerd
	$(GO_BUILD) -o bin/controllerd ./cmd/controllerd

test: ## run the tests that need only Go
	go test ./...

test-race: ## run them under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -vet=off -timeout 20m ./...

test-kafka: ## run the tests against stock Kafka, which need JDK 17 and Maven
	scripts/fetch-kafka $(KAFKA_VERSIONS)
	scripts/test-tagged kafka -count=1 -timeout 30m

test-upgrade: ## upgrade a quorum from the last release and back, which needs the git history
	scripts/test-tagged upgrade -count=1

test-browser: ## test the status page, which needs Chromium and Firefox
	scripts/test-tagged browser -count=1

test-promtool: ## test the alert rules and the dashboard's queries, which needs promtool
	scripts/test-tagged promtool -count=1

test-compose: build ## test the image and the Compose stack, which needs root, dockerd and docker-compose
	go vet -tags compose ./tests/compose # fetches its modules, as the engine has no network
	scripts/with-engine scripts/test-tagged compose -count=1

test-kubernetes: ## apply the manifests to an API server, which needs etcd, kube-apiserver, kube-controller-manager and kubectl
	scripts/test-tagged kubernetes -count=1

chaos: ## run the chaos tests; CHAOS='-help' lists their flags
	go run ./tests/chaos $(CHAOS)

chaos-ci: ## run about four minutes of all their levels, which needs Java 17 and Maven
	scripts/fetch-kafka $(firstword $(KAFKA_VERSIONS))
	go run ./tests/chaos -level simulation -duration 20s
	go run ./tests/chaos -nodes 3 -duration 35s
	go run ./tests/chaos -nodes 5 -duration 35s
	go run ./tests/chaos -level kafka -duration 40s

bench: ## measure controllerd beside KRaft; BENCH='-help' lists the flags
	scripts/fetch-kafka $(firstword $(KAFKA_VERSIONS))
	go run ./tests/bench $(BENCH)

bench-short: ## in five minutes, fail if the checkout is far slower or larger than BASE, a git revision
	go run ./tests/bench -base $(BASE) -workloads kill,small,isr,churn,topics,large \
		-warmup 2s -duration 2s -repeats 3 -large-repeats 2 -topics 200000 $(BENCH)

lint: $(LINT) ## check formatting, and run go vet and golangci-lint
	@unformatted=$$(gofmt -l $$(git ls-files --cached --others --exclude-standard '*.go') </dev/null) && \
		{ test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted; exit 1; }; }
	go vet ./...
	go vet -tags kafka,browser,promtool,compose,upgrade,kubernetes ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(LINT_DIR) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

release: ## build an archive for each platform, and their checksums, in dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=controllerd_$(or $(VERSION),$(NUMBER))_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) -o dist/$$name/controllerd ./cmd/controllerd; \
		for extra in $(wildcard README.md LICENSE docs); do cp -R $$extra dist/$$name/; done; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz >SHA256SUMS

clean: ## remove bin/ and dist/
	rm -rf bin dist

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile
