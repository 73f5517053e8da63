# .github/workflows/new-models.yml
# It needs loop.yaml and the mined tasks committed. Add your project's toolchain. The cache keeps
# earlier attempts, which a job reuses, with --reuse-older also after the agent's updates. GitHub
# drops a cache that goes unused for a week, hence two runs a week. The budget is for each run, and
# a run that fails is made again at the next date.
name: New models
on:
  schedule:
    - cron: "17 5 * * 1,4"
  workflow_dispatch:
permissions:
  contents: read
  issues: write
concurrency: new-models
jobs:
  try:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: ./.github/actions/loopgauge
        with: { git: "${{ vars.LOOPGAUGE_GIT }}", rev: "${{ vars.LOOPGAUGE_REV }}" }
      - uses: actions/cache@v5
        with:
          path: |
            .loopgauge/loopgauge.db*
            .loopgauge/attempts
            .loopgauge/tried-models.txt
          key: loopgauge-attempts-${{ github.run_id }}
          restore-keys: loopgauge-attempts-
      - id: models
        run: |
          loopgauge catalog update
          loopgauge catalog --json | jq -r '.models[] | select(.provider == "anthropic") | .id' | sort > "$RUNNER_TEMP/models"
          cmp -s "$RUNNER_TEMP/models" .loopgauge/tried-models.txt || echo new=true >> "$GITHUB_OUTPUT"
      - if: steps.models.outputs.new
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          npm install --global @anthropic-ai/claude-code
          loopgauge optimize --budget 30 --reuse-older --yes
          cp "$RUNNER_TEMP/models" .loopgauge/tried-models.txt
      - if: steps.models.outputs.new
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          loopgauge report --markdown | tee "$RUNNER_TEMP/verdict.md" >> "$GITHUB_STEP_SUMMARY"
          gh issue create --title "New models: the verdict" --body-file "$RUNNER_TEMP/verdict.md"
