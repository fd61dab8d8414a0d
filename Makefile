TESTFLAGS ?=
SCRIPTS = $(shell git grep -lE '^\#!(/usr)?/bin/(env )?(ba)?sh|^\# shellcheck shell=' -- ':!*.go' ':!*.md' ':!*.txtar' ':!*.jsonl')

.PHONY: build test test-cluster lint bench dist

build:
	CGO_ENABLED=0 go build -o bin/hrun ./cmd/hrun

test:
	go test $(TESTFLAGS) ./...

# Needs root and a Debian machine that you can throw away. The packages take turns, as some break nodes.
test-cluster:
	integration/testcluster up
	trap 'integration/testcluster down' EXIT; go test -tags cluster -count 1 -p 1 -timeout 15m $(TESTFLAGS) ./integration/...

lint:
	! gofmt -l . | grep .
	go mod tidy -diff
	go vet -tags cluster ./...
	golangci-lint run
	shellcheck $(SCRIPTS)

bench:
	go run ./bench $(BENCHFLAGS)

dist:
	packaging/dist
