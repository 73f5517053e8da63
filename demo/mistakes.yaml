# What each synthetic model gets wrong. It gets every other conversion right.
# A `broken` one is a syntax error, which the visible checks catch. A `wrong` one passes them.
demo-large:
  wrong: [nmi_to_m, st_to_lb]
demo-small:
  wrong: [nmi_to_m, st_to_lb]
  broken: [mi_to_yd, kib_to_bytes, turns_to_deg, lb_to_oz, reams_to_sheets]
demo-tiny:
  wrong: [nmi_to_m, st_to_lb, mi_to_yd, kib_to_bytes, turns_to_deg, lb_to_oz, gal_to_qt, ha_to_ares, yd_to_ft, days_to_h]
  broken: [reams_to_sheets, dozens_to_items]
