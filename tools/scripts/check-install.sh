#!/usr/bin/env bash
# Checks, on a temporary clone of HEAD, what people outside the checkout get:
# "go install" gives exactly the binaries named as arguments, and importing the
# client brings no Kubernetes module.
set -euo pipefail
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
module=github.com/nodewell-io/nodewell
go=$checkout/tools/scripts/standalone-go.sh

fail() {
	echo "check-install: $*" >&2
	exit 1
}

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"
export REPO=$tmp/clone
git clone --quiet --no-checkout "$checkout" "$REPO"
git -C "$REPO" checkout --quiet -B main "$(git -C "$checkout" rev-parse HEAD)"

# An empty module cache, filled from the usual one where it can be. With the flags
# of "make build", the build cache still applies.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$tmp/modules GOBIN=$tmp/bin CGO_ENABLED=0 GOFLAGS="-trimpath -modcacherw"

pin=$(awk -v proto=$module/proto '$1 == proto {sub(/.*-/, "", $2); print $2}' "$REPO/go.mod")
[[ -n $pin ]] || fail "go.mod does not pin $module/proto; run make pin"
git -C "$REPO" diff --quiet "$pin" HEAD -- proto || fail "proto/ has changed since the pinned $pin; run make pin"
! grep -n '^replace' "$REPO/go.mod" "$REPO/proto/go.mod" || fail "a published module may not use replace"

# Runs a command, and shows its many lines about downloads only if it fails.
quietly() { "$@" 2>"$tmp/log" || fail "$* failed:"$'\n'"$(grep -v '^go: downloading' "$tmp/log")"; }

quietly "$go" install "$module/...@main"
diff <(printf '%s\n' "$@" | sort) <(ls "$GOBIN") || fail "go install gave other binaries than: $*"
for binary in "$@"; do "$GOBIN/$binary" --version; done

mkdir consumer && cd consumer
quietly "$go" mod init example.com/consumer
printf 'package main\n\nimport "%s"\n\nvar _ = client.Dial\n\nfunc main() {}\n' "$module/proto/nodemetadata/client" >main.go
quietly "$go" get "$module/proto/nodemetadata/client@main"
quietly "$go" build .
quietly "$go" mod graph >graph
! grep -E "k8s\.io/|$module@" graph || fail "importing the client brings the modules above"
echo "go install works, and the client needs no Kubernetes module."
