# What each synthetic model gets wrong at each effort. It gets every other conversion right.
# A `broken` one is a syntax error, which the visible checks catch. A `wrong` one passes them.
# Of 60 mistakes 11 are broken: 18%, the share of failures that real projects' tests catch.
demo-large@high:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares]
  broken: [turns_to_deg]
demo-large@medium:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg]
  broken: [kib_to_bytes]
demo-large@low:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, kib_to_bytes, mi_to_yd, lb_to_oz, gal_to_qt,
    qt_to_pt, yd_to_ft]
  broken: [reams_to_sheets, days_to_h]
demo-small@high:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, kib_to_bytes, lb_to_oz, reams_to_sheets]
  broken: [mi_to_yd, gal_to_qt]
demo-small@medium:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, kib_to_bytes, mi_to_yd, gal_to_qt, yd_to_ft,
    reams_to_sheets, days_to_h, qt_to_pt]
  broken: [lb_to_oz, dozens_to_items]
demo-small@low:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, kib_to_bytes, mi_to_yd, lb_to_oz, yd_to_ft,
    days_to_h, qt_to_pt, dozens_to_items, ft_to_in, bytes_to_bits, weeks_to_days]
  broken: [gal_to_qt, reams_to_sheets, years_to_months]
