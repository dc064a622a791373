#!/usr/bin/env bash
# Runs go as Nodewell's users do, without go.work, but fetches Nodewell's own
# modules from the git repository $REPO (default: this checkout) and not from GitHub.
set -euo pipefail
repo=${REPO:-$(git -C "$(dirname "$0")" rev-parse --show-toplevel)}

GOWORK=off GOPRIVATE=github.com/nodewell-io \
	GIT_CONFIG_COUNT=1 \
	GIT_CONFIG_KEY_0="url.file://$repo.insteadOf" \
	GIT_CONFIG_VALUE_0=https://github.com/nodewell-io/nodewell \
	exec go "$@"
