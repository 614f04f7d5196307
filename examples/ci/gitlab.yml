# `gate` fails a merge request that makes the kernel execute over 1% more instructions in any quick
# test; docs/ci.md says how to make ci/baseline.csv and ci/bootbench-init. `shards` shares six timed
# boots a side among three runners. Both expect $KERNEL as an artefact of your build stage, and the
# URL of bootbench's git repository in the variable BOOTBENCH_GIT.
variables:
  KERNEL: arch/x86/boot/bzImage

.bootbench:
  stage: test
  # Pinned, because another QEMU can count differently.
  image: rust:1-bookworm
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends qemu-system-x86
    - cargo install --locked --git "$BOOTBENCH_GIT" bootbench

gate:
  extends: .bootbench
  script:
    - |
      bootbench run --kernel "$KERNEL" --init ci/bootbench-init --accel icount --tests quick \
        --against ci/baseline.csv --fail-on-regression 1 --out results
  # With the same gate, so that the reports say what its exit code says.
  after_script:
    - |
      bootbench compare stored=ci/baseline.csv new=results --fail-on-regression 1 --format markdown --out results/summary.md || true
      bootbench compare stored=ci/baseline.csv new=results --fail-on-regression 1 --format junit --out results/junit.xml || true
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml

shards:
  extends: .bootbench
  rules:
    - if: $CI_PIPELINE_SOURCE == "web"
  parallel: 3
  script:
    - |
      bootbench run --kernel "$KERNEL" --init ci/bootbench-init --variant off:nopti --variant on:pti=on \
        --tests kernel.getppid --boots 6 --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shard-$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shard-*]

merge:
  extends: .bootbench
  rules:
    - if: $CI_PIPELINE_SOURCE == "web"
      when: always
  needs: [shards]
  script:
    - |
      bootbench compare shard-* --format html --out report.html
  artifacts:
    when: always
    paths: [report.html]
