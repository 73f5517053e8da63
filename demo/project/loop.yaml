# The demo's project. Its models and prices are synthetic, and a script plays the provider.
version: 1

project:
  name: units
  commands:
    test: . ./test.sh

agent:
  kind: api

# The script runs nothing but its own one-line edits, so the demo works on any kernel.
sandbox:
  confine: false

providers:
  priceCatalogAsOf: synthetic
  anthropic:
    prices:
      demo-large: { inputPerMillionUsd: 5, outputPerMillionUsd: 25, cacheReadPerMillionUsd: 0.5, cacheWritePerMillionUsd: 6.25 }
      demo-small: { inputPerMillionUsd: 2, outputPerMillionUsd: 10, cacheReadPerMillionUsd: 0.2, cacheWritePerMillionUsd: 2.5 }
  roles:
    teacher: { provider: anthropic, model: demo-small, effort: high }
    candidates:
      - { provider: anthropic, model: demo-large }

optimization:
  budgetUsd: 15
  reasoningEfforts: [low, medium, high]
  promptVariants: [plain]
  shapes: [direct, guarded]

task:
  name: feature
  samples:
    - id: m-to-cm
      prompt: Add m_to_cm to units.sh. It multiplies by 100
      check: . ./units.sh && test "$(m_to_cm 2)" = 200
    - id: cm-to-mm
      prompt: Add cm_to_mm to units.sh. It multiplies by 10
      check: . ./units.sh && test "$(cm_to_mm 2)" = 20
    - id: kg-to-g
      prompt: Add kg_to_g to units.sh. It multiplies by 1000
      check: . ./units.sh && test "$(kg_to_g 2)" = 2000
    - id: t-to-kg
      prompt: Add t_to_kg to units.sh. It multiplies by 1000
      check: . ./units.sh && test "$(t_to_kg 2)" = 2000
    - id: l-to-ml
      prompt: Add l_to_ml to units.sh. It multiplies by 1000
      check: . ./units.sh && test "$(l_to_ml 2)" = 2000
    - id: h-to-min
      prompt: Add h_to_min to units.sh. It multiplies by 60
      check: . ./units.sh && test "$(h_to_min 2)" = 120
    - id: min-to-s
      prompt: Add min_to_s to units.sh. It multiplies by 60
      check: . ./units.sh && test "$(min_to_s 2)" = 120
    - id: days-to-h
      prompt: Add days_to_h to units.sh. It multiplies by 24
      check: . ./units.sh && test "$(days_to_h 2)" = 48
    - id: weeks-to-days
      prompt: Add weeks_to_days to units.sh. It multiplies by 7
      check: . ./units.sh && test "$(weeks_to_days 2)" = 14
    - id: years-to-months
      prompt: Add years_to_months to units.sh. It multiplies by 12
      check: . ./units.sh && test "$(years_to_months 2)" = 24
    - id: ft-to-in
      prompt: Add ft_to_in to units.sh. It multiplies by 12
      check: . ./units.sh && test "$(ft_to_in 2)" = 24
    - id: yd-to-ft
      prompt: Add yd_to_ft to units.sh. It multiplies by 3
      check: . ./units.sh && test "$(yd_to_ft 2)" = 6
    - id: mi-to-yd
      prompt: Add mi_to_yd to units.sh. It multiplies by 1760
      check: . ./units.sh && test "$(mi_to_yd 2)" = 3520
    - id: lb-to-oz
      prompt: Add lb_to_oz to units.sh. It multiplies by 16
      check: . ./units.sh && test "$(lb_to_oz 2)" = 32
    - id: st-to-lb
      prompt: Add st_to_lb to units.sh. It multiplies by 14
      check: . ./units.sh && test "$(st_to_lb 2)" = 28
    - id: gal-to-qt
      prompt: Add gal_to_qt to units.sh. It multiplies by 4
      check: . ./units.sh && test "$(gal_to_qt 2)" = 8
    - id: qt-to-pt
      prompt: Add qt_to_pt to units.sh. It multiplies by 2
      check: . ./units.sh && test "$(qt_to_pt 2)" = 4
    - id: bytes-to-bits
      prompt: Add bytes_to_bits to units.sh. It multiplies by 8
      check: . ./units.sh && test "$(bytes_to_bits 2)" = 16
    - id: kib-to-bytes
      prompt: Add kib_to_bytes to units.sh. It multiplies by 1024
      check: . ./units.sh && test "$(kib_to_bytes 2)" = 2048
    - id: dozens-to-items
      prompt: Add dozens_to_items to units.sh. It multiplies by 12
      check: . ./units.sh && test "$(dozens_to_items 2)" = 24
    - id: turns-to-deg
      prompt: Add turns_to_deg to units.sh. It multiplies by 360
      check: . ./units.sh && test "$(turns_to_deg 2)" = 720
    - id: nmi-to-m
      prompt: Add nmi_to_m to units.sh. It multiplies by 1852
      check: . ./units.sh && test "$(nmi_to_m 2)" = 3704
    - id: ha-to-ares
      prompt: Add ha_to_ares to units.sh. It multiplies by 100
      check: . ./units.sh && test "$(ha_to_ares 2)" = 200
    - id: reams-to-sheets
      prompt: Add reams_to_sheets to units.sh. It multiplies by 500
      check: . ./units.sh && test "$(reams_to_sheets 2)" = 1000
