# Save as .github/workflows/access.yml in the repository that holds access.yaml, and deploy github-roles.yml.
# That repository's package.json names access-drift as a dependency, by git URL or tarball.
name: access

on:
  pull_request:
    paths: [access.yaml]
  push:
    branches: [main]
    paths: [access.yaml]

permissions: {}

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

env:
  AWS_REGION: eu-west-1

jobs:
  # Runs the pull request's code, so it can write neither to AWS nor to GitHub.
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: { group: "access-review-${{ github.ref }}", cancel-in-progress: true }
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 2, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Install
        run: |
          npm ci
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      # HEAD is the pull request's merge commit, and HEAD^ the branch that it goes into.
      - name: Diff
        run: |
          mkdir -p review
          access-drift diff git:HEAD^ access.yaml --format markdown --fail-on never > review/diff.md
          access-drift diff git:HEAD^ access.yaml --format sarif --fail-on never > review/diff.sarif
      # A fork gets no credentials and no comment. Its diff is in the run's summary.
      - uses: aws-actions/configure-aws-credentials@v5
        if: github.event.pull_request.head.repo.full_name == github.repository
        with:
          role-to-assume: arn:aws:iam::111122223333:role/access-drift-reader
          aws-region: ${{ env.AWS_REGION }}
      # A change to access shows as drift, which is no failure here. An invalid file or an unread target still is.
      # A pull request's role may not read Identity Center. Each cluster must let it in: see docs/who.md.
      - name: Plan
        if: github.event.pull_request.head.repo.full_name == github.repository
        run: access-drift plan --no-people --format markdown --fail-on never > review/plan.md
      - name: Summarize
        if: ${{ !cancelled() }}
        run: for part in review/*.md; do cat "$part"; echo; done >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: { name: review, path: review, overwrite: true }

  # Runs none of the pull request's code. It also follows a failed review, so that no outdated comment stays.
  comment:
    needs: review
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency: access-comment-${{ github.ref }}
    permissions:
      actions: read
      contents: read
      pull-requests: write
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v4
        continue-on-error: true
        with: { name: review, path: "${{ runner.temp }}/review" }
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          MARKER: <!-- access-drift -->
        run: |
          cd "$RUNNER_TEMP"
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          echo "$MARKER" > comment.md
          for part in diff plan; do
            if [ ! -s "review/$part.md" ]; then
              text="**The $part failed.** See [the run]($run)."
            # GitHub refuses a comment of more than 65,536 characters.
            elif [ "$(cat comment.md "review/$part.md" | wc -c)" -gt 64000 ]; then
              text="**The $part does not fit here.** Read it in [the run's summary]($run)."
            else
              text=$(cat "review/$part.md")
            fi
            printf '\n%s\n' "$text" >> comment.md
          done

          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$PULL_REQUEST/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "$issues/$PULL_REQUEST/comments" --field body=@comment.md
          fi
      # Marks the changed lines. A private repository needs GitHub Code Security for this: without it, delete the step.
      - uses: github/codeql-action/upload-sarif@v4
        with: { sarif_file: "${{ runner.temp }}/review/diff.sarif", category: access-drift }

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # One at a time, so that an older commit does not finish last.
    concurrency: access-publish
    permissions:
      contents: read
      id-token: write
    env:
      COMMIT_URL: ${{ github.server_url }}/${{ github.repository }}/commit/${{ github.sha }}
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Install
        run: |
          npm ci
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::111122223333:role/access-drift-publisher
          aws-region: ${{ env.AWS_REGION }}
      - name: Publish
        run: access-drift publish access.yaml --source "$COMMIT_URL"
