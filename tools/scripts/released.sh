#!/usr/bin/env bash
# Prints the commit whose API users may already rely on, or nothing if there is none.
# That is origin/main, since "go get" serves it untagged; if HEAD is origin/main
# itself, it is the last release before it.
set -euo pipefail

main=$(git merge-base HEAD origin/main 2>/dev/null || true)
if [[ -z $main || $main == "$(git rev-parse HEAD)" && -z $(git status --porcelain -- proto) ]]; then
	main=$(git describe --tags --abbrev=0 --match 'proto/v*' HEAD^ 2>/dev/null || true)
fi
if [[ -n $main ]] && git cat-file -e "$main:proto/buf.yaml" 2>/dev/null; then
	git rev-parse "$main^{commit}"
fi
