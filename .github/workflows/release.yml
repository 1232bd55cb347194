# Publishes the image, the chart, the archive and the plain manifest for a tag such as v0.1.0.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: The tag is the workspace's version
        run: test "v$(cargo pkgid -p serin | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - run: cargo install --locked cargo-deny@0.19.0 && cargo deny check
      - run: .ci/run

  publish:
    needs: check
    # The archive runs on this glibc or any later one.
    runs-on: ubuntu-22.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Name the image
        run: |
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
          echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
      - run: scripts/release "$IMAGE"
      - name: Build the image, and see that it starts
        run: |
          docker build --tag "$IMAGE:$VERSION" .
          docker run --rm --read-only "$IMAGE:$VERSION" version
      - name: Push the image and the chart
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE:$VERSION"
          helm push "target/dist/serin-$VERSION.tgz" "oci://$IMAGE/charts"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/dist/*
