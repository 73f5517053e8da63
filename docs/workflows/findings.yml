# .github/workflows/findings.yml
# It captures a verdict on each pull request, and settles it when that is merged or closed. Put
# your own gate in place of review.sh. The gate runs without write access.
name: Findings
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
permissions:
  contents: read
jobs:
  review:
    if: github.event.action != 'closed'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: sh review.sh > verdict.json
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: verdict
          path: verdict.json
  record:
    needs: review
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      NUMBER: ${{ github.event.pull_request.number }}
      FLOW: ${{ github.event.pull_request.user.login }}
      COMMIT: ${{ github.event.pull_request.merge_commit_sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
      - uses: ./.github/actions/loopgauge
        with:
          git: ${{ vars.LOOPGAUGE_GIT }}
          rev: ${{ vars.LOOPGAUGE_REV }}
      - uses: actions/download-artifact@v7
        if: github.event.action != 'closed'
        with:
          name: verdict
          path: ${{ runner.temp }}
      - if: github.event.action != 'closed'
        run: |
          loopgauge weave findings outcome "$NUMBER" --flow "$FLOW"
          loopgauge weave findings capture "$RUNNER_TEMP/verdict.json" --reference "$NUMBER" --gate code-review
      - if: github.event.pull_request.merged
        run: loopgauge weave findings outcome "$NUMBER" --state merged --commit "$COMMIT" --gate code-review
      - if: github.event.action == 'closed' && !github.event.pull_request.merged
        run: loopgauge weave findings outcome "$NUMBER" --state closed
      - run: |
          loopgauge weave findings --format markdown >> "$GITHUB_STEP_SUMMARY"
          git config user.name loopgauge
          git config user.email loopgauge@localhost
          git add .loopgauge
          git diff --cached --quiet && exit 0
          git commit -m "Record the findings of #$NUMBER"
          for _ in 1 2 3; do git pull --rebase && git push && exit 0; done
          exit 1
