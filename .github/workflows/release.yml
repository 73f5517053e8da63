# Builds every package, with checksums, and keeps them as an artifact. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      LIBZ_SYS_STATIC: "1"
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: python3 -m pip install wheel ziglang==0.17.1 cargo-zigbuild==0.24.1
      - if: runner.os == 'macOS'
        run: cargo build --locked --release --target "$TARGET"
      # Against an older glibc than the runner's.
      - if: runner.os == 'Linux'
        run: cargo zigbuild --locked --release --target "$TARGET.2.28"
      - run: sh packaging/pack.sh "target/$TARGET/release/loopgauge" "$TARGET" dist
      - uses: actions/upload-artifact@v6
        with: { name: "${{ matrix.target }}", path: dist }
  checksums:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with: { path: parts }
      # Each part has the same launcher package.
      - run: mkdir dist && for part in parts/*; do cp "$part"/* dist; done
      - run: cd dist && sha256sum loopgauge-* > SHA256SUMS
      - uses: actions/upload-artifact@v6
        with: { name: packages, path: dist }
