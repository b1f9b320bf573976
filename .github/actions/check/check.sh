#!/usr/bin/env bash
# Runs the gate on $BASE, $CHANGE and $OPTIONS, and writes its comment to the file $1.
# The gate's status becomes an output, so that the comment is posted before the job fails.
set -euo pipefail

comment=$1
arguments=()
while read -r line; do
  if [[ -n $line ]]; then arguments+=("$line"); fi
done < <(printf '%s\n' "$BASE" --change "$CHANGE" "$OPTIONS")

rm -f "$comment"
status=0
karpsim check "${arguments[@]}" --markdown "$comment" || status=$?

# Otherwise the comment of an earlier commit would stand as the result of this one.
if [[ ! -s $comment ]]; then
  printf '### ⚠️ karpsim: no result\n\nThe check ended with status %s. The log of the job says why.\n' "$status" >"$comment"
fi
cat "$comment" >>"$GITHUB_STEP_SUMMARY"
echo "status=$status" >>"$GITHUB_OUTPUT"
