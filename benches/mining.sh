#!/bin/sh
# Times `tasks mine` with the settings that `init` writes, and gives its CPU time and peak memory.
#
#     sh benches/mining.sh PROGRAM REPOSITORY [COMMITS]    a clone of a real repository
#     sh benches/mining.sh PROGRAM FILES COMMITS           a synthetic one, whose setup installs FILES files
#
# It needs GNU time.
set -eu

program=$(realpath "$1")
commits=${3:-500}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

synthetic() {
    git init -q .
    git config user.name Bench
    git config user.email bench@localhost
    cat >install.sh <<END
for folder in \$(seq $(($1 / 50))); do
    mkdir -p node_modules/\$folder
    (cd node_modules/\$folder && seq 50 | xargs touch)
done
END
    printf 'deps:\n\tsh install.sh\ntest:\n\tsh tests/test_last.sh\n' >Makefile
    echo node_modules >.gitignore
    mkdir tests
    for number in $(seq 0 "$commits"); do
        echo "last=$number" >lib.sh
        echo ". ./lib.sh; test \$last = $number" >tests/test_last.sh
        git add -A
        git commit -qm "Count one further, up to $number"
    done
}

if [ -d "$2" ]; then
    git clone -q "$2" "$work/project"
    cd "$work/project"
    "$program" init --provider anthropic --model opus >/dev/null
else
    mkdir "$work/project"
    cd "$work/project"
    synthetic "$2"
    "$program" init --provider anthropic --model opus >/dev/null
    sed -i 's/^project:$/&\n  setupInputs: [install.sh]/' loop.yaml
fi

env time -o "$work/time" -f '%e s, with %U s + %S s of CPU, and at most %M KB in one process' \
    "$program" tasks mine --limit "$commits" >"$work/found" 2>"$work/told" ||
    { cat "$work/told" >&2; exit 1; }
head -n 1 "$work/found"
cat "$work/time"
