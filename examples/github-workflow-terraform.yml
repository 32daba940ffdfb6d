# For a repository with Terraform in terraform/, and the rest of the desired state in access/. See docs/pull-request.md.
# Save as .github/workflows/access.yml, and deploy github-roles.yml with TerraformStateBucket.
# The repository's package.json names access-drift as a dependency, by git URL or tarball.
name: access

on:
  pull_request:
    paths: ["access/**", "terraform/**"]
  push:
    branches: [main]
    paths: ["access/**", "terraform/**"]

permissions: {}

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

env:
  AWS_REGION: eu-west-1
  TF_INPUT: "false"
  TF_IN_AUTOMATION: "true"

jobs:
  # Runs the pull request's code, so it can write neither to AWS nor to GitHub. A fork gets no credentials to plan with.
  review:
    if: github.event.pull_request.head.repo.full_name == github.repository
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
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - name: Install
        run: |
          npm ci
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      # Only files in git have lines to mark, so this comes before the import.
      - name: Mark the changed lines
        run: |
          mkdir -p review
          access-drift diff git:HEAD^ access --format sarif --fail-on never > review/diff.sarif
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::111122223333:role/access-drift-reader
          aws-region: ${{ env.AWS_REGION }}
      # Terraform's plan holds secrets. It stays out of review/, which is uploaded.
      - name: Import
        run: |
          terraform -chdir=terraform init
          terraform -chdir=terraform plan -lock=false -out="$RUNNER_TEMP/plan"
          terraform -chdir=terraform show -json "$RUNNER_TEMP/plan" > "$RUNNER_TEMP/plan.json"
          access-drift import terraform "$RUNNER_TEMP/plan.json" --partial 2>&1 > access/terraform.yaml |
            sed 's/^/    /' | tee "$RUNNER_TEMP/notes"
          { printf '### Imported from Terraform\n\n'; cat "$RUNNER_TEMP/notes"; } > review/import.md
      # A change to access is no failure here. An invalid file or an unread target still is.
      # A pull request's role may not read Identity Center. Each cluster must let it in: see docs/who.md.
      - name: Diff and plan
        run: |
          access-drift diff ssm:/access-drift/desired-state access --format markdown --fail-on never > review/diff.md
          # Only diff reads access that is not named yet, such as a new role's.
          access-drift import terraform "$RUNNER_TEMP/plan.json" --partial --named-only > access/terraform.yaml
          access-drift plan --desired access --no-people --format markdown --fail-on never > review/plan.md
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
          for part in diff import plan; do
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

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # One at a time, so that an older commit does not finish last, and none ends another's pause.
    concurrency: access-publish
    permissions:
      contents: read
      id-token: write
    env:
      COMMIT_URL: ${{ github.server_url }}/${{ github.repository }}/commit/${{ github.sha }}
      PAUSE_REASON: Terraform is deploying
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - name: Install
        run: |
          npm ci
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::111122223333:role/access-drift-terraform
          aws-region: ${{ env.AWS_REGION }}
      - name: Plan
        run: |
          terraform -chdir=terraform init
          terraform -chdir=terraform plan -out="$RUNNER_TEMP/plan"
          terraform -chdir=terraform show -json "$RUNNER_TEMP/plan" |
            access-drift import terraform - --partial --named-only > access/terraform.yaml
          access-drift validate access
      # The pause is long because it must outlast a job that dies. A person's pause is kept, and at most made longer.
      - name: Pause
        id: pause
        run: |
          status=$(access-drift status --deployed --format json)
          if jq -e '.pause == null or .pause.reason == env.PAUSE_REASON' <<< "$status"; then
            access-drift pause --deployed --for 3d --reason "$PAUSE_REASON"
          elif jq -e '.pause.until < (now + 7200 | todate)' <<< "$status"; then
            access-drift pause --deployed --for 2h --reason="$(jq -r '.pause.reason // "Extended"' <<< "$status")"
          fi
      # Before the apply, so that what Terraform creates is never reported as undeclared.
      - name: Publish the plan
        run: access-drift publish access --source "$COMMIT_URL"
      - name: Apply
        run: terraform -chdir=terraform apply "$RUNNER_TEMP/plan"
      # Also after a failed apply. This adds what was known only after apply, and keeps what Terraform failed to delete.
      # A refresh-only plan, unlike a state, shows which values the configuration did not ask for.
      - name: Publish the result
        id: result
        if: always() && steps.pause.outcome == 'success'
        run: |
          terraform -chdir=terraform plan -refresh-only -out="$RUNNER_TEMP/result"
          terraform -chdir=terraform show -json "$RUNNER_TEMP/result" |
            access-drift import terraform - --partial --strict > access/terraform.yaml
          access-drift diff ssm:/access-drift/desired-state access --format markdown --fail-on never >> "$GITHUB_STEP_SUMMARY"
          access-drift publish access --source "$COMMIT_URL"
      # Only once all of Terraform's access is declared. Otherwise the pause stays, and the next deployment ends it.
      - name: Resume
        if: always() && steps.result.outcome == 'success'
        run: |
          status=$(access-drift status --deployed --format json)
          if jq -e '.pause.reason == env.PAUSE_REASON' <<< "$status"; then
            access-drift resume --deployed
          fi
