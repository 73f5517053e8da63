# .github/workflows/advisor.yml
# It opens the issue when there is a finding, rewrites it while there is one, and closes it when
# there is none.
name: Advisor
on:
  workflow_run:
    workflows: [Inventory, Usage]
    types: [completed]
  workflow_dispatch:
permissions:
  contents: read
  issues: write
concurrency: advisor
jobs:
  advise:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: { ref: main }
      - uses: ./.github/actions/loopgauge
        with: { git: "${{ vars.LOOPGAUGE_GIT }}", rev: "${{ vars.LOOPGAUGE_REV }}" }
      - env:
          GH_TOKEN: ${{ github.token }}
        shell: bash
        run: |
          body="$RUNNER_TEMP/advice.md"
          loopgauge advise --offline --markdown >"$body"
          loopgauge advise --offline --json >"$RUNNER_TEMP/advice.json"
          gh label create context-advisor --force --description "Findings about agent context"
          issue=$(gh issue list --label context-advisor --json number --jq '.[0].number // empty')
          if [ "$(jq .actionable "$RUNNER_TEMP/advice.json")" = false ]; then
            [ -z "$issue" ] || gh issue close "$issue" --comment "No finding is left."
          elif [ -n "$issue" ]; then
            gh issue edit "$issue" --body-file "$body"
          else
            gh issue create --title "Agent context needs attention" --label context-advisor --body-file "$body"
          fi
