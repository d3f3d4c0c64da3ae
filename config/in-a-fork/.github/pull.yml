# pull[bot]'s format, read as it is when the fork has no .github/mirrorbot.yml.
version: "1"
rules:
  - base: main
    upstream: jax-ml:main             # owner:branch
    mergeMethod: merge
  - base: vendor
    upstream: main                    # a branch of this repository
    conflictReviewers: [acme/maintainers]
label: upstream
