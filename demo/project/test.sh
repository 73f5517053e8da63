# The visible tests. Like most, they know nothing of the change that is being asked for.
set -e
# shellcheck source=units.sh
. ./units.sh
test "$(km_to_m 3)" = 3000
