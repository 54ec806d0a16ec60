#!/usr/bin/env bash
# Times the steps of a long run.

step_times=()

# step NAME COMMAND...: runs the command, and ends the script if it fails.
step() {
  local name=$1 start=$SECONDS status=0
  shift
  echo "=== $name"
  "$@" || status=$?
  step_times+=("$(format_time "$name" $((SECONDS - start)))")
  echo "=== ${step_times[-1]}"
  if ((status != 0)); then
    echo "=== FAILED: $name" >&2
    exit "$status"
  fi
}

format_time() {
  printf '%3d min %02d s  %s' $(($2 / 60)) $(($2 % 60)) "$1"
}

print_step_times() {
  printf '%s\n' "${step_times[@]}" "$(format_time "in all" "$SECONDS")"
}
