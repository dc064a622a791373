#!/usr/bin/env bash
# Checks, on a temporary clone of HEAD, what people outside the checkout get:
# "go install" gives exactly the binaries named as arguments, importing the client
# brings no Kubernetes module, and importing nodecache upgrades none.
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

# The settings of "make test-oldest", whose compiled packages a build can then reuse.
usual=(env "GOMODCACHE=$(go env GOMODCACHE)" "GOPROXY=$(go env GOPROXY)" "CGO_ENABLED=$(go env CGO_ENABLED)" "GOFLAGS=$(go env GOFLAGS)")

# An empty module cache, filled from the usual one where it can be. With the flags
# of "make build", the build cache still applies.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$tmp/modules GOBIN=$tmp/bin CGO_ENABLED=0 GOFLAGS="-trimpath -modcacherw"

# check_pin GO_MOD FOLDER fails unless that file requires the module in FOLDER as it is now.
check_pin() {
	local pin
	pin=$(awk -v pinned="$module/$2" '$1 == pinned {sub(/.*-/, "", $2); print $2}' "$REPO/$1")
	[[ -n $pin ]] || fail "$1 does not pin $module/$2; run make pin"
	git -C "$REPO" diff --quiet "$pin" HEAD -- "$2" || fail "$2/ has changed since $pin, which $1 pins; run make pin"
}

! grep -n '^replace' "$REPO"/{.,proto,nodecache}/go.mod || fail "a published module may not use replace"
check_pin nodecache/go.mod proto
check_pin go.mod proto
check_pin go.mod nodecache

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

# A controller on the oldest controller-runtime that the manual allows, before and after the line.
mkdir ../controller && cd ../controller
kubernetes_versions() { "$go" list -m sigs.k8s.io/controller-runtime k8s.io/{client-go,api,apimachinery}; }
quietly "$go" mod init example.com/controller
quietly "$go" get sigs.k8s.io/controller-runtime@v0.23.0
quietly kubernetes_versions >before
cat >main.go <<EOF
package main

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"$module/nodecache"
)

func main() { _, _ = ctrl.NewManager(nodecache.Use(ctrl.GetConfigOrDie(), ctrl.Options{})) }
EOF
quietly "$go" get "$module/nodecache@main"
quietly "$go" mod tidy
quietly kubernetes_versions >after
diff before after || fail "importing nodecache upgrades the modules above"
quietly "${usual[@]}" "$go" build .
echo "go install works, the client needs no Kubernetes module, and nodecache upgrades none."
