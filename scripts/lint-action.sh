#!/bin/bash
# lint-action.sh ACTIONLINT...: checks the action, and the example workflow against its inputs.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cd "$project"
mkdir -p .git .github/workflows

cp "$checkout/action.yml" .
sed 's|uses: OWNER/lab@.*|uses: ./|' "$checkout/ci/github-workflow.yml" >.github/workflows/example.yml
# actionlint reads the steps of workflows only, so the action's are made into one.
{
	printf 'on:\n  workflow_dispatch:\n'
	sed -n '/^inputs:/,/^runs:/{/^runs:/!s/^/    /p}' action.yml
	printf 'jobs:\n  action:\n    runs-on: ubuntu-24.04\n'
	sed -n '/^  steps:/,$s/^/  /p' action.yml
} >.github/workflows/action.yml
"$@"
