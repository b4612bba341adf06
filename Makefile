# `make run` and `make test` install whatever they need, saying what first.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
PREFIX ?= /usr/local
LAB ?= deployment-rollback
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ACTIONLINT := github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
GOVULNCHECK := golang.org/x/vuln/cmd/govulncheck@v1.10.0
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lab-e2e-tools
FUZZTIME ?= 5s
PACKAGES ?= ./...
STAMP = -ldflags '-s -w -X main.version=$(VERSION)'
SCRIPTS = .ci/run $(shell find . -name '*.sh' -not -path '*/testdata/*' -not -path './dist/*') \
	$(shell find guest-images/workloads -type f -path '*/bin/*' -not -name '*.sh')

export CGO_ENABLED := 0
# An older Go then fetches the one that is needed, even where its packager turned that off.
export GOTOOLCHAIN ?= auto
export LAB_BIN := $(CURDIR)/bin/lab

.PHONY: run build test e2e e2e-all e2e-host faults bench lint install dist go fuzz race vuln actionlint

run: build
	@scripts/deps.sh run
	bin/lab run $(LAB)

go:
	@scripts/go.sh

build: go
	go build $(STAMP) -o bin/lab ./cmd/lab

test: go
	@scripts/deps.sh run test
	go test -timeout 20m ./...

# The tests that need the real cluster, one guest at a time. E2E picks some by name.
e2e: SHORT = -short
e2e e2e-all: build
	@scripts/deps.sh run test e2e
	@scripts/registry.sh '$(TOOLS)'
	bin/lab image build
	PATH='$(TOOLS)/usr/bin':"$$PATH" go test -tags e2e -count=1 -parallel 1 -timeout 4h $(SHORT) -v -run '$(E2E)' ./e2e

# The tests in a Debian 13 host with systemd, AppArmor and KVM, which root or sudo builds once. E2E picks some by name.
e2e-host: build dist
	@scripts/deps.sh run test
	e2e/host/run.sh '$(TOOLS)/host' '$(or $(E2E),.)'

# SEED repeats an earlier run's moments.
faults: build
	@scripts/deps.sh run test
	SEED=$(SEED) go test -tags faults -count=1 -timeout 120m -v ./e2e

# BENCH picks suites by name. GUESTS is how many the crowd suite starts at once.
bench: build
	@scripts/deps.sh run test
	@go run ./bench -lab bin/lab -only '$(BENCH)' $(if $(GUESTS),-guests $(GUESTS))

lint: go actionlint
	@scripts/deps.sh lint
	@test -z "$$(gofmt -l .)" || { echo 'gofmt would change:'; gofmt -l .; exit 1; }
	go vet -tags e2e,faults ./...
	go run $(GOLANGCI_LINT) run
	shellcheck $(SCRIPTS)

actionlint: go
	@scripts/deps.sh lint
	scripts/lint-action.sh go run $(ACTIONLINT)

# Each fuzz target in turn, from its seeds.
fuzz: go
	@scripts/fuzz.sh $(FUZZTIME) $(PACKAGES)

race: go
	@scripts/deps.sh run test race
	CGO_ENABLED=1 go test -race -timeout 40m $(PACKAGES)

vuln: go
	go run $(GOVULNCHECK) ./...

# Under sudo it installs what `make build` made: root may have no Go, and should own nothing here.
install: $(if $(and $(SUDO_USER),$(wildcard bin/lab)),,build)
	scripts/install.sh bin/lab '$(DESTDIR)$(PREFIX)'

dist: go
	@scripts/deps.sh dist
	GOOS=linux GOARCH=amd64 go build -trimpath $(STAMP) -o dist/lab ./cmd/lab
	scripts/dist.sh dist/lab '$(VERSION)' dist
