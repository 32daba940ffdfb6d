# Save as .github/workflows/access.yml in the repository that holds access.yaml.
# That repository's package.json names access-drift as a dependency, by git URL or tarball.
name: access

on:
  pull_request:
    paths: [access.yaml]
  push:
    branches: [main]
    paths: [access.yaml]

permissions:
  contents: read

env:
  AWS_REGION: eu-west-1

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          # Needs only the read-only policy in docs/deploying.md.
          role-to-assume: arn:aws:iam::111122223333:role/access-drift-reader
          aws-region: ${{ env.AWS_REGION }}
      # A change to access shows as drift, which is no failure here. An invalid file or an unread target still is.
      - run: node_modules/.bin/access-drift plan --format markdown --fail-on never > plan.md
      - if: ${{ !cancelled() }}
        run: if [ -s plan.md ]; then gh pr comment "$PULL_REQUEST" --body-file plan.md; fi
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # One at a time, so that an older commit does not finish last.
    concurrency: access-publish
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          # This role decides who has access. Let only the main branch assume it.
          role-to-assume: arn:aws:iam::111122223333:role/access-drift-publisher
          aws-region: ${{ env.AWS_REGION }}
      - run: node_modules/.bin/access-drift publish --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/commit/$GITHUB_SHA"
