# What each synthetic model gets wrong at each effort. It gets every other conversion right.
# A `broken` one is a syntax error, which the visible checks catch. A `wrong` one passes them.
# Of 55 mistakes 10 are broken: 18%, the share of failures that real projects' tests catch.
demo-large@high:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares]
  broken: [turns_to_deg]
demo-large@medium:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg]
demo-large@low:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, mi_to_yd, lb_to_oz, gal_to_qt]
  broken: [kib_to_bytes, reams_to_sheets]
demo-small@high:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, kib_to_bytes, lb_to_oz, gal_to_qt, yd_to_ft]
  broken: [mi_to_yd, reams_to_sheets]
demo-small@medium:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, mi_to_yd, kib_to_bytes, reams_to_sheets, gal_to_qt, yd_to_ft, days_to_h]
  broken: [lb_to_oz, dozens_to_items]
demo-small@low:
  wrong: [nmi_to_m, st_to_lb, ha_to_ares, turns_to_deg, mi_to_yd, kib_to_bytes, lb_to_oz, yd_to_ft, days_to_h, dozens_to_items, qt_to_pt, ft_to_in, bytes_to_bits]
  broken: [gal_to_qt, reams_to_sheets, years_to_months]
