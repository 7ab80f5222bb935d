# A tag such as v0.1.0 makes a release with a wheel and an archive for each platform.
# A run by hand builds and tries the same files, and publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: rustup update stable
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid fortdiff | sed 's/.*[#@]//')"
      - run: cargo test --locked
      - run: .ci/installations

  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          # glibc 2.17, since clusters keep their systems for a long time.
          manylinux: "2014"
          args: --release --out dist
      - name: Try the wheel
        run: |
          pip install --no-index dist/*.whl
          fortdiff samples/modernize/old.f samples/modernize/new.f90
      - name: Pack its program with the man page and the completions
        env:
          NAME: fortdiff-${{ matrix.target }}
        run: |
          python -m zipfile -e dist/*.whl unpacked
          mkdir -p "$NAME/completions"
          install unpacked/*.data/scripts/fortdiff* "$NAME"
          cp LICENSE README.md "$NAME"
          fortdiff man-page -o "$NAME/fortdiff.1"
          fortdiff completions bash -o "$NAME/completions/fortdiff.bash"
          fortdiff completions zsh -o "$NAME/completions/_fortdiff"
          fortdiff completions fish -o "$NAME/completions/fortdiff.fish"
          fortdiff completions powershell -o "$NAME/completions/_fortdiff.ps1"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.whl *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *.whl *.tar.gz SHA256SUMS
