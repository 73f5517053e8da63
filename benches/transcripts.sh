#!/bin/sh
# Times `usage`, `savings` and `ledger`, and ccusage if it is given, on copies of Claude Code sessions
# with fresh ids. Needs GNU time.
#
#   benches/transcripts.sh LOOPGAUGE PROJECTS_FOLDER COPIES [CCUSAGE]
set -eu
loopgauge=$1 projects=$2 copies=$3 ccusage=${4:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/.claude/projects"

for copy in $(seq "$copies"); do
    for project in "$projects"/*/; do
        target="$scratch/.claude/projects/$copy-$(basename "$project")"
        cp -R "$project" "$target"
        chmod -R u+w "$target"
        LC_ALL=C find "$target" -name '*.json*' -exec sed -i -e "s/\"msg_/&$copy-/g" \
            -e "s/\"req_/&$copy-/g" -e "s/\"toolu_/&$copy-/g" {} +
    done
done
du -s --apparent-size --si "$scratch" | cut -f1

# The fastest of five runs.
measure() {
    name=$1
    shift
    for _ in 1 2 3 4 5; do
        env -i HOME="$scratch" /usr/bin/time -a -o "$scratch/$name" \
            -f "%e s, %U+%S s of CPU, %M kB: $name" "$@" --json >/dev/null
    done
    sort -n "$scratch/$name" | head -n 1
}

measure usage "$loopgauge" usage
measure savings "$loopgauge" savings
measure ledger "$loopgauge" ledger
[ -z "$ccusage" ] || measure ccusage "$ccusage" daily --offline
