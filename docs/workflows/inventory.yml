# .github/workflows/inventory.yml
# It runs only when a context file changes, so add any other files that your instructions import.
# --offline keeps the tokenizer the same in every record.
name: Inventory
on:
  push:
    branches: [main]
    paths: ["**/CLAUDE.md", "**/AGENTS.md", "**/.claude/**", "**/.agents/**", ".github/workflows/**"]
permissions:
  contents: write
jobs:
  record:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/loopgauge
        with: { git: "${{ vars.LOOPGAUGE_GIT }}", rev: "${{ vars.LOOPGAUGE_REV }}" }
      - run: loopgauge inventory --append --offline
      - run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add .loopgauge
          git diff --cached --quiet || git commit -m "Record the inventory"
          git pull --rebase origin main
          git push origin HEAD:main
