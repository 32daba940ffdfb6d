import type { KubernetesSeed } from '../account/seed.js';
import { DEFAULT_OBJECTS } from './defaults.js';
import type { Kind, Manifest, Rule } from './manifests.js';
import type { Silence } from './silence.js';

/** How a cluster's own API is reached. */
export interface Hosting {
  /** Its endpoint never answers. */
  silent?: Silence;
  /** Makes it a local cluster on Outposts, whose tokens name this ID in place of its name. */
  localId?: string;
}

/** What a cluster holds behind its own API. */
export interface KubernetesState extends Omit<KubernetesSeed, 'objects'> {
  /** By `objectKey`. Defaults are shared between clusters, so replace an object instead of editing it. */
  objects: Record<Kind, Map<string, Manifest>>;
  /** The lists that are being paged through. Once one is gone, its next page is a 410. */
  snapshots: Map<string, { items: Manifest[]; takenAt: number }>;
}

export const objectKey = ({ name, namespace }: Manifest['metadata']) => (namespace ? `${namespace}/${name}` : name);

export function createKubernetes({ objects = [], ...given }: KubernetesSeed = {}): KubernetesState {
  const state: KubernetesState = {
    ...given,
    objects: { Role: new Map(), ClusterRole: new Map(), RoleBinding: new Map(), ClusterRoleBinding: new Map() },
    snapshots: new Map(),
  };
  for (const manifest of [...DEFAULT_OBJECTS, ...objects]) putObject(state, manifest);
  return state;
}

export function putObject({ objects }: KubernetesState, object: object): void {
  const manifest = object as Manifest;
  if (!Object.hasOwn(objects, manifest.kind)) throw new Error(`The sandbox does not simulate a ${manifest.kind}`);
  objects[manifest.kind].set(objectKey(manifest.metadata), manifest);
}

/** A role's rules, as they are once the aggregation controller has run. */
export function rulesOf(state: KubernetesState, role: Manifest, seen = new Set<Manifest>()): Rule[] {
  if (seen.has(role)) return [];
  seen.add(role);
  const selectors = role.aggregationRule?.clusterRoleSelectors;
  if (!selectors) return role.rules ?? [];
  return [...state.objects.ClusterRole.values()]
    .filter(({ metadata: { labels } }) =>
      selectors.some(
        ({ matchLabels }) =>
          matchLabels && Object.entries(matchLabels).every(([key, value]) => labels?.[key] === value),
      ),
    )
    .flatMap((part) => rulesOf(state, part, seen));
}
