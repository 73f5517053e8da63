# .github/workflows/review.yml
# Add the install step and the last two steps to every workflow that runs an agent. A trace holds
# names and times, and no prompt or result.
name: Review
on: pull_request
permissions:
  contents: read
  pull-requests: write
  id-token: write
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/loopgauge
        with: { git: "${{ vars.LOOPGAUGE_GIT }}", rev: "${{ vars.LOOPGAUGE_REV }}" }
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          prompt: Review this pull request.
      - if: always()
        run: loopgauge trace --out "$RUNNER_TEMP/trace.ndjson"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: loopgauge-trace-${{ github.job }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/trace.ndjson
          if-no-files-found: ignore
          retention-days: 14
