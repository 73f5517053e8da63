#!/bin/sh
# The npm package's command. It becomes the program, so signals, stdin and the exit code are its own.
set -eu

# shellcheck disable=SC2016 # these are JavaScript's own templates
program=$(node -e '
const name = `loopgauge-${process.platform}-${process.arch}`;
const paths = [require("fs").realpathSync(process.argv[1])];
try {
    console.log(require.resolve(`${name}/loopgauge`, { paths }));
} catch {
    console.error(`error: the package ${name} is not installed`);
    console.error("help: install loopgauge without --omit=optional, on Linux with glibc or on macOS");
    process.exit(2);
}' "$0" </dev/null)
exec "$program" "$@"
