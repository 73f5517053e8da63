# Conversions between units, in whole numbers. Each prints its result.

km_to_m() { echo $(($1 * 1000)); }
