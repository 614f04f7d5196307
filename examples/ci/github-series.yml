# Prices each commit of a pull request to a kernel tree, and fails one that adds over 2% in all.
# It needs no stored baseline, since the base is built and counted too.
name: bootbench-series
on: pull_request
permissions:
  contents: read
jobs:
  price:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          # The commits themselves, and not their merge. Older commits come without their files.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          filter: blob:none
      - name: Install the kernel's tools, QEMU and bootbench
        env:
          # A repository variable that holds the URL of bootbench's git repository.
          BOOTBENCH_GIT: ${{ vars.BOOTBENCH_GIT }}
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends qemu-system-x86 bc bison flex libelf-dev ccache
          cargo install --locked --git "$BOOTBENCH_GIT" bootbench
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: ccache-${{ github.event.pull_request.base.sha }}
          restore-keys: ccache-
      - name: Price the commits
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          bootbench series "$BASE..HEAD" --fail-on-regression 2 --out cost --format markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bootbench
          path: |
            cost/report.html
            cost/changes.csv
            cost/builds
