# lint, interop and bench use what `make tools` installs.
SHELL := bash
WITH_TOOLS := . scripts/tools-env.sh &&
OFFLINE := -exec "'$(CURDIR)/scripts/offline'"

# For example: make interop TESTFLAGS='-race -run MainJob', make bench BENCHFLAGS='-rows list'
TESTFLAGS ?=
BENCHFLAGS ?=

.PHONY: build test vet lint tools interop bench

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/ ./cmd/toolctl

test:
	go test $(TESTFLAGS) ./...

vet:
	go vet -tags interop,bench ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...

tools:
	scripts/install-tools.sh

lint: tools
	@unformatted=$$(gofmt -l .) && [ -z "$$unformatted" ] || { echo "run gofmt -w on: $$unformatted" >&2; exit 1; }
	$(WITH_TOOLS) golangci-lint run

# Only the packages with interop-tagged files. The sandbox has no network, so the modules come first.
interop: tools
	go mod download
	$(WITH_TOOLS) go test -tags interop $(OFFLINE) -count=1 -timeout=30m $(TESTFLAGS) \
		$$(grep -rlE --include='*.go' '^//go:build.*\binterop\b' . | xargs dirname | sort -u)

bench: tools
	go mod download
	$(WITH_TOOLS) go run -tags bench $(OFFLINE) ./bench $(BENCHFLAGS)
