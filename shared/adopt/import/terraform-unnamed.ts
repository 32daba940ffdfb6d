// What a plan changes and an import leaves out. Without it, the review of that plan would read "No change".
import type { ReviewNote } from '../../desired/draft.js';
import { groupBy } from '../../model/collections.js';
import type { Unnamed } from '../../model/diff.js';
import { policyName, STANDARD } from '../../model/entry.js';
import { listOf } from '../../model/text.js';
import {
  asBlock,
  asList,
  asMap,
  asText,
  type Changing,
  type Fields,
  type Found,
  field,
  isLoss,
  type Named,
} from './found.js';
import type { Instance } from './terraform-state.js';

type Gift = Partial<Unnamed>;

const ANYTHING: Gift = { atMost: 'ungraded' };
const UNKNOWN = '(known after apply)';

interface Pending {
  /** The change's `after_unknown`. */
  unknown: Fields;
  /** The parts of an entry that are not known yet. */
  awaited: string[];
  sourcesOf(attribute: string): string[];
}

export function changingOf(
  { kind, type, address, values }: Instance,
  { unknown, awaited, sourcesOf }: Pending,
  named: Named,
): Changing {
  const nameOf = (attribute: string, fallback: string) =>
    asText(values[attribute]) ?? (listOf(sourcesOf(attribute)) || fallback);
  const onCluster = (holder: string) => ({ holder, cluster: nameOf('cluster_name', named.cluster ?? UNKNOWN) });
  const principal = () => onCluster(nameOf('principal_arn', `The principal of ${address}`));
  const whoever = { holder: `Whoever ${address} lets in`, cluster: named.cluster };
  const changing = (who: Gift & { holder: string }, gifts: Gift[]): Changing => ({
    address,
    subject: asText(values.principal_arn ?? values.target_network_cidr),
    gives: gifts.map((gift) => ({ address, ...who, ...gift })),
  });

  switch (kind) {
    case 'entry': {
      const groups = asList(values.kubernetes_groups).map((group) => ({ group: String(group) }));
      const gifts = [...groups, ...asList(values.access_policies).map(ofPolicy)];
      const isNode = (asText(values.type) ?? STANDARD) !== STANDARD;
      const more: Gift[] = awaited.length > 0 ? [ANYTHING] : isNode ? [{ atMost: 'node' }] : [];
      return changing(principal(), gifts.length + more.length > 0 ? [...gifts, ...more] : [{}]);
    }
    case 'association':
      return changing(principal(), [ofPolicy(values)]);
    case 'rule': {
      const allGroups = values.authorize_all_groups === true || unknown.authorize_all_groups === true;
      const holder = allGroups ? 'Everyone' : `The group ${nameOf('access_group_id', `of ${address}`)}`;
      const endpoint = nameOf('client_vpn_endpoint_id', named.endpoint ?? UNKNOWN);
      const network = nameOf('target_network_cidr', UNKNOWN);
      return changing({ holder, endpoint }, [{ network, ...(allGroups && { allGroups }) }]);
    }
    case 'binding': {
      const namespaces = /cluster/.test(type) ? undefined : [asText(asBlock(values.metadata).namespace) ?? UNKNOWN];
      return changing(whoever, [{ ...ofRole(values.role_ref, namespaces), namespaces }]);
    }
    case 'manifest':
    case 'config-map': {
      const text = JSON.stringify(values);
      const { data, manifest } = unknown;
      const isAwsAuth = text.includes('"name":"aws-auth"');
      // Whoever can write aws-auth's text can put anyone in system:masters.
      const mayBeAdmin =
        /system:masters|\bcluster-admin\b/.test(text) || (isAwsAuth && holdsUnknown([data, asMap(manifest).data]));
      return changing(whoever, [mayBeAdmin ? { atMost: 'cluster-admin' } : ANYTHING]);
    }
    case 'cluster':
      return changing({ holder: `The creator of ${address}`, cluster: nameOf('name', address) }, [
        { atMost: 'cluster-admin' },
      ]);
    case 'identity-provider':
      return changing(onCluster(whoever.holder), [ANYTHING]);
    // Most charts bind only their own pods, and grading each upgrade as high would soon be ignored.
    case 'chart':
      return {
        ...changing({ ...whoever, holder: 'A service account, user or group' }, [{}]),
        unseen: 'A plan does not show the bindings of a Helm release.',
      };
    case 'template': {
      const isElsewhere = asText(values.template_url) || unknown.template_url === true;
      return {
        ...changing({ holder: whoever.holder }, [ANYTHING]),
        ...(isElsewhere && { unseen: 'Its template is at a URL, which is not read.' }),
      };
    }
    default:
      return changing({ holder: whoever.holder }, [ANYTHING]);
  }
}

export function holdsUnknown(unknown: unknown): boolean {
  const nodes = [unknown];
  for (const node of nodes) if (node && typeof node === 'object') nodes.push(...Object.values(node));
  return nodes.includes(true);
}

function ofPolicy(grant: unknown): Gift {
  const policy = asText(field(grant, 'policy_arn'));
  const scope = asBlock(field(grant, 'access_scope'));
  const written = [scope.namespaces].flat().map((name) => asText(name) ?? UNKNOWN);
  const namespaces = scope.type === 'namespace' ? written : undefined;
  return { ...(policy ? { policy: policyName(policy) } : atMostIn(namespaces)), namespaces };
}

function ofRole(roleRef: unknown, namespaces: string[] | undefined): Gift {
  const { kind, name } = asBlock(roleRef);
  const role = asText(name);
  return role ? (kind === 'Role' ? { role } : { clusterRole: role }) : atMostIn(namespaces);
}

const atMostIn = (namespaces: string[] | undefined): Gift => ({ atMost: namespaces ? 'admin' : 'cluster-admin' });

/** Goes by the review list, so that whatever has an import leave something out also keeps it in view. */
export function unnamedIn({ changing = [], inside = [] }: Found, notes: ReviewNote[]): Unnamed[] {
  const losses = groupBy(
    notes.flatMap((note) =>
      (note.about?.addresses ?? (isLoss(note) ? [note.subject] : [])).map((key) => ({ key, note })),
    ),
    ({ key }) => key,
  );
  const awsAuth = new Map(
    inside.flatMap((item) => ('awsAuth' in item ? [[item.address, Object.values(item.awsAuth).join('\n')]] : [])),
  );
  return changing.flatMap(({ address, subject = address, gives, unseen }) => {
    const text = awsAuth.get(address);
    // A note on a mapping names its principal, its account or its list, and not its resource.
    const mapped = text ? [...losses.keys()].filter((key) => isOfMapping(key, text)) : [];
    const [loss] = [address, subject, ...mapped].flatMap((key) => losses.get(key) ?? []);
    if (!loss) return unseen ? gives.map((gift) => ({ ...gift, unseen: true, reason: unseen })) : [];
    const reason = loss.note.about?.why ?? loss.note.message;
    return gives.map((gift) => ({ ...gift, reason }));
  });
}

const isOfMapping = (subject: string, text: string) =>
  /aws-auth|^An item of map|^account /.test(subject) || text.includes(subject);
