# Fails a pull request that makes the kernel execute over 1% more instructions in any quick test.
# docs/ci.md says how to make ci/baseline.csv and ci/bootbench-init.
name: bootbench
on: pull_request
permissions:
  contents: read
env:
  KERNEL: arch/x86/boot/bzImage
jobs:
  gate:
    # Pinned, because another QEMU can count differently.
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install QEMU and bootbench
        env:
          # A repository variable that holds the URL of bootbench's git repository.
          BOOTBENCH_GIT: ${{ vars.BOOTBENCH_GIT }}
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends qemu-system-x86 bc bison flex libelf-dev libssl-dev
          cargo install --locked --git "$BOOTBENCH_GIT" bootbench
      - name: Build the kernel
        run: make -j"$(nproc)" defconfig bzImage
      - name: Measure and judge
        run: |
          bootbench run --kernel "$KERNEL" --init ci/bootbench-init --accel icount --tests quick \
            --against ci/baseline.csv --fail-on-regression 1 --out results
      # With the same gate, so that they say what its exit code says.
      - name: Write the reports
        if: ${{ !cancelled() }}
        run: |
          bootbench compare stored=ci/baseline.csv new=results --fail-on-regression 1 --format markdown >>"$GITHUB_STEP_SUMMARY" || true
          bootbench compare stored=ci/baseline.csv new=results --fail-on-regression 1 --format junit --out results/junit.xml || true
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bootbench
          path: results
