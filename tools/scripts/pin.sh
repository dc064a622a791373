#!/usr/bin/env bash
# Moves the root module's pin of the proto module to the last commit that changed
# proto/. "go install ...@version" ignores go.work, and builds with the pin.
set -euo pipefail
cd "$(dirname "$0")/../.."
proto=github.com/nodewell-io/nodewell/proto
go=$PWD/tools/scripts/standalone-go.sh

if [[ -n $(git status --porcelain -- proto) ]]; then
	echo "proto/ has uncommitted changes. Commit them first: the pin names a commit." >&2
	exit 1
fi
commit=$(git log -1 --format=%H -- proto)
# Asked from outside the module, whose present pin may no longer resolve.
version=$("$go" -C / list -m -f '{{.Version}}' "$proto@$commit")

"$go" mod edit -require="$proto@$version"
"$go" mod tidy

# Without this line even the workspace would fetch the pin, which may not be pushed yet.
for old in $(awk -v proto=$proto '$1 == "replace" && $2 == proto {print $3}' go.work); do
	go work edit -dropreplace="$proto@$old"
done
go work edit -replace="$proto@$version=./proto"
echo "Pinned $proto at $version. Commit go.mod, go.sum and go.work."
