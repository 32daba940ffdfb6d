// One bash script that lets the readers into every cluster. Names reach it only as quoted arguments.
import { stringify } from 'yaml';
import { groupBy } from '../../model/collections.js';
import { KUBERNETES_READER } from '../../model/names.js';
import { shellCommand } from '../../model/shell.js';
import { mappingOf, readerManifests } from '../../sources/kubernetes/reader.js';
import type { ClusterNeed } from './needs.js';

/** It keeps to bash 3.2, which macOS has, and to what both versions of the AWS CLI take. */
const FUNCTIONS = String.raw`
set -o pipefail
export AWS_PAGER=
group=${KUBERNETES_READER} role= profiles=
case "$1:$#" in
  :0) ;;
  --role:2) role=$2 ;;
  --profile:[2-9] | --profile:??*)
    shift
    for name; do
      profiles+="$(aws sts get-caller-identity --profile="$name" --query Account --output text </dev/null) $name"$'\n'
    done ;;
  *) echo 'Give --role NAME, --profile NAME... or nothing.' >&2; exit 1 ;;
esac
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
export KUBECONFIG=$work/kubeconfig

fail() { echo "$where: $1" | tee -a "$work/failed" >&2; return 1; }

# Runs in a subshell for each account, so that one account's credentials never reach the next.
sign_in() {
  account=$2 where="account $2"
  local keys profile
  profile=$(sed -n "s/^$account //p" <<<"$profiles" | sed -n 1p)
  if [ -n "$profile" ]; then
    unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_DEFAULT_PROFILE
    export AWS_PROFILE=$profile
  elif [ -n "$role" ] && keys=$(aws sts assume-role --role-arn="arn:$1:iam::$account:role/$role" --role-session-name "$group" \
    --query 'Credentials.[AccessKeyId, SecretAccessKey, SessionToken]' --output text 2>"$work/error"); then
    unset AWS_PROFILE AWS_DEFAULT_PROFILE
    read -r AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN <<<"$keys"
    export AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
  fi
  caller=$(aws sts get-caller-identity --query Arn --output text)
  [ "$(cut -d: -f5 <<<"$caller")" = "$account" ] && return
  [ -n "$role" ] && cat "$work/error" >&2
  fail 'there are no credentials for it, so nothing was changed. Give a --role or a --profile that is an admin there.'
}

# Takes the region, the name, the authentication mode, and for each reader: its ARN, its ARN in aws-auth, that list and its item.
cluster() {
  region=$1 name=$2 mode=$3 where="cluster $2 ($account, $1)"
  shift 3
  rm -f "$KUBECONFIG"
  aws eks update-kubeconfig --region="$region" --name="$name" >/dev/null || fail 'it could not be described.' || return
  roles | kubectl apply --request-timeout=30s -f - >/dev/null ||
    fail 'the roles were not applied. Use a cluster admin, on a network that reaches it.' || return
  local result=0
  while [ $# -gt 0 ]; do
    if [ "$mode" = CONFIG_MAP ]; then add_mapping "$@"; else add_entry "$@"; fi || result=1
    shift 4
  done
  [ $result = 0 ] && echo "$where: done"
}

aws_auth() { kubectl --request-timeout=30s --namespace=kube-system "$1" configmap/aws-auth "$2" "$3"; }
field() { aws_auth get --ignore-not-found "--output=jsonpath={$1}" || fail 'aws-auth could not be read.'; }

# Whether this text of aws-auth names the ARN, or lets in its whole account.
maps() {
  local named accounts
  named=$(sed 's/[.+]/[&]/g' <<<"$2") accounts="\"mapAccounts\":\"([^\"\\]|\\\\.)*$(cut -d: -f5 <<<"$2")"
  grep -Eiq "$named([^-[:alnum:]_+=.@]|\$)|$accounts" <<<"$1"
}
by_hand() { fail "aws-auth already maps $1, and would lose that to a new entry or mapping. Add the group $group to it there."; }

entry() {
  local verb=$1
  shift
  aws eks "$verb-access-entry" --region="$region" --cluster-name="$name" --principal-arn="$principal" "$@"
}

add_entry() {
  local data= error update principal=$1
  [ "$mode" = API ] || data=$(field .data) || return
  if ! maps "$data" "$2"; then
    error=$(entry create --kubernetes-groups "$group" 2>&1) && return
    [[ $error == *ResourceInUseException* ]] || { echo "$error" >&2; fail "the entry of $1 was not created."; return; }
  fi
  # EKS resets whichever of the username and the groups an update leaves out.
  if ! update=$(entry describe --output json 2>"$work/error" --query \
    "accessEntry | !contains(to_array(kubernetesGroups), '$group') && {username: username, kubernetesGroups: [kubernetesGroups, '$group'][] | [?@]}"); then
    grep -q ResourceNotFoundException "$work/error" && { by_hand "$1"; return; }
    cat "$work/error" >&2; fail "the entry of $1 could not be read."; return
  fi
  [ "$update" = false ] || entry update --cli-input-json "$update" >/dev/null ||
    fail "the entry of $1 was not updated."
}

# A list that does not parse maps nobody, so a line is added only to a plain block list, and only if nobody has changed it meanwhile.
add_mapping() {
  local version data list lines indent
  version=$(field .metadata.resourceVersion) && data=$(field .data) && list=$(field ".data.$3") || return
  [ "$list" = '[]' ] && list=
  lines=$(grep -Ev '^[[:space:]]*(#|$)' <<<"$list")
  indent=$(sed -n '1s/^\( *\).*/\1/p' <<<"$lines")
  grep -Fxq -- "$indent- $4" <<<"$lines" && return
  # An admin that aws-auth does not map may be the cluster's creator, who has been known to lose that to a mapping.
  [[ $caller == "$2" || $caller == "$(sed 's/:iam:/:sts:/; s/:role\//:assumed-role\//' <<<"$2")"/* ]] && return
  maps "$data" "$2" && { by_hand "$1"; return; }
  if [ -n "$lines" ] && { [[ $lines != "$indent"-* ]] || grep -Evq "^$indent(-\$|-?[[:space:]])" <<<"$lines"; }; then
    fail "$3 in aws-auth is not a plain list. Add this item by hand: $4"; return
  fi
  { printf 'metadata: {resourceVersion: "%s"}\ndata:\n  %s: |2\n' "$version" "$3"
    { [ -z "$list" ] || printf '%s\n' "$list"; printf '%s- %s\n' "$indent" "$4"; } | sed 's/^/    /'
  } >"$work/patch"
  aws_auth patch --type=merge --patch-file="$work/patch" >/dev/null || fail "aws-auth was not changed. Add this item to its $3: $4"
}
`;

const HEADER = `#!/usr/bin/env bash
# Lets the readers below read aws-auth and RBAC. It is safe to run twice, and goes on past a cluster that fails.
# It needs the AWS CLI, kubectl, and credentials that are cluster admin and may write access entries:
#   bash FILE                     uses your current credentials, and so does only their account
#   bash FILE --role NAME         assumes that role in each account
#   bash FILE --profile NAME...   uses for each account the first of these profiles that is for it`;

const FOOTER = `[ -s "$work/failed" ] || exit 0
{ printf '\\nNot done:\\n'; cat "$work/failed"; } >&2
exit 1`;

export function readerScript(clusters: ClusterNeed[], partition: string): string {
  if (clusters.length === 0) return '#!/usr/bin/env bash\n# No cluster was found that keeps the reader out.';
  const manifests = readerManifests().map((manifest) => stringify(manifest));
  const accounts = [...groupBy(clusters, ({ account }) => account)].map(([account, own]) =>
    [`( ${shellCommand(['sign_in', partition, account])} || exit`, ...own.map(callOf), ') </dev/null'].join('\n'),
  );
  const roles = `roles() {\n  cat <<'END'\n${manifests.join('---\n')}END\n}`;
  return [HEADER, FUNCTIONS.trim(), roles, ...accounts, FOOTER].join('\n\n');
}

function callOf({ region, name, mode, readers }: ClusterNeed): string {
  const lines = readers.map(({ arn }) => {
    const { list, arn: mapped, item } = mappingOf(arn);
    return shellCommand([arn, mapped, ...(mode === 'CONFIG_MAP' ? [list, JSON.stringify(item)] : ['-', '-'])]);
  });
  return [`  ${shellCommand(['cluster', region, name, mode])}`, ...lines].join(' \\\n    ');
}
