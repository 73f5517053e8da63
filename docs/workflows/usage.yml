# .github/workflows/usage.yml
# Each record covers the seven days up to yesterday, so no run is in two of them.
name: Usage
on:
  schedule: [{ cron: "17 3 * * 1" }]
  workflow_dispatch:
permissions:
  actions: read
  contents: write
jobs:
  roll-up:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/loopgauge
        with: { git: "${{ vars.LOOPGAUGE_GIT }}", rev: "${{ vars.LOOPGAUGE_REV }}" }
      - env:
          GH_TOKEN: ${{ github.token }}
        shell: bash
        run: |
          traces="$RUNNER_TEMP/traces"
          mkdir "$traces"
          gh api --paginate "repos/$GITHUB_REPOSITORY/actions/artifacts?per_page=100" \
            --jq '.artifacts[] | select((.name | startswith("loopgauge-trace-")) and (.expired | not)) | .id' |
            while read -r id; do
              gh api "repos/$GITHUB_REPOSITORY/actions/artifacts/$id/zip" >"$RUNNER_TEMP/trace.zip"
              unzip -p "$RUNNER_TEMP/trace.zip" trace.ndjson >"$traces/$id.ndjson"
            done
          first=$(date -u -d "7 days ago" +%F)
          last=$(date -u -d yesterday +%F)
          loopgauge usage "$traces" --append --scope ci --since "$first" --until "$last"
      - run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add .loopgauge
          git diff --cached --quiet || git commit -m "Record the week's usage"
          git pull --rebase origin main
          git push origin HEAD:main
