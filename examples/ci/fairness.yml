# For GitHub Actions: copy to .github/workflows/, with this directory's other files at the root.
name: Fairness
on:
  pull_request:
  schedule:
    - cron: "0 6 * * 1" # Weekly, so that an acceptance cannot expire unnoticed.
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: pip install ./vendor/evenhand # Wherever you keep Evenhand's source.
      - run: python decisions.py
      - run: evenhand audit decisions.csv --policy evenhand.toml --out audit.json --out audit.md
      - if: always()
        run: cat audit.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: audit
          path: audit.json
