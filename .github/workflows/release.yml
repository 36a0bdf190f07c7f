name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-latest, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          rustup default 1.95
      - name: Build
        run: |
          cargo build --release --locked --target "$TARGET"
          tar -czf "sw-$TARGET.tar.gz" LICENSE README.md -C "target/$TARGET/release" sw
      - name: Run the demo
        if: matrix.target != 'x86_64-apple-darwin'
        run: '"target/$TARGET/release/sw" demo'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: sw-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Publish the binaries and the Homebrew formula
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          scripts/homebrew-formula "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist > sw-swarm.rb
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*.tar.gz sw-swarm.rb
