#!/usr/bin/env bash
# Moves each pin of one of our modules to the last commit that changed that module.
# "go install ...@version" and "go get" ignore go.work, and build with the pins.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=github.com/nodewell-io/nodewell
go=$PWD/tools/scripts/standalone-go.sh

uncommitted() { [[ -n $(git status --porcelain -- "$@") ]]; }

# pin FOLDER MODULE... makes the module in FOLDER require the others.
pin() {
	local folder=$1 module version
	for module in "${@:2}"; do
		# Asked from outside any module, whose present pin may no longer resolve.
		version=$("$go" -C / list -m -f '{{.Version}}' "$root/$module@$(git log -1 --format=%H -- "$module")")
		"$go" -C "$folder" mod edit -require="$root/$module@$version"
	done
	"$go" -C "$folder" mod tidy
}

# Without these lines even the workspace would fetch the pins, which may not be pushed yet.
replace_pins() {
	local pin path
	for pin in $(awk -v ours="$root/" '{sub(/^replace /, "")} index($1, ours) == 1 {print $1 "@" $2}' go.work); do
		go work edit -dropreplace="$pin"
	done
	for pin in $(awk -v ours="$root/" 'index($1, ours) == 1 {print $1 "@" $2}' go.mod nodecache/go.mod | sort -u); do
		path=${pin%@*}
		go work edit -replace="$pin=.${path#"$root"}"
	done
}

if uncommitted proto nodecache; then
	echo "proto/ or nodecache/ has uncommitted changes. Commit them first: a pin names a commit." >&2
	exit 1
fi
pin nodecache proto
if uncommitted nodecache; then
	replace_pins
	echo "Pinned proto in nodecache. Commit nodecache/ and go.work, and run make pin again for the root module."
	exit
fi
pin . proto nodecache
replace_pins
echo "Pinned proto and nodecache. Commit go.mod, go.sum and go.work."
