# shellcheck shell=bash
# Source this file. It counts what passed and failed, for the closing line of a script.

passed=0
failed=0
culprits=()

# tally PASSED FAILED NAME
tally() {
    passed=$((passed + $1))
    failed=$((failed + $2))
    (($2 == 0)) || culprits+=("$3")
}

# Prints the closing line. Succeeds if something passed and nothing failed.
conclude() {
    ((failed == 0)) || echo "Failures in: ${culprits[*]}"
    echo "$passed passed, $failed failed"
    ((passed > 0 && failed == 0))
}
