// Role bindings, aws-auth and OIDC providers. Declaring any has a scan ask for more permissions, so it is on request.
import type { Declaration, DraftBlock, DraftItem, ReviewNote } from '../desired/draft.js';
import { check } from '../desired/issues.js';
import { issuerUrl } from '../desired/kubernetes-values.js';
import { parseAwsAuth } from '../kubernetes/aws-auth.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { UserError } from '../model/errors.js';
import { byText, listOf } from '../model/text.js';
import { leftOutWith } from './aws-auth.js';
import { carryBinding, carryMapping, type Note } from './carry.js';
import type { FoundInside, Place } from './found.js';
import { inForce, mappingSubject } from './mappings.js';
import { listByType, MAX_LISTED } from './resource.js';

export function listInside(inside: FoundInside[]): ReviewNote[] {
  const advice = 'Its mappings let people in too. Add --kubernetes, or give the live ConfigMap to import aws-auth.';
  const configMaps = inside.flatMap((item) => ('awsAuth' in item ? [Object.values(item.awsAuth).join('\n')] : []));
  return [
    ...configMaps.map((text) => ({ subject: 'The aws-auth ConfigMap', message: `${leftOutWith(text)}. ${advice}` })),
    ...listByType(
      inside.filter((item) => !('awsAuth' in item)),
      'Add --kubernetes to carry this type over.',
    ),
  ];
}

/** Not counted as left out, since `--strict` could then never pass on a state with a chart. */
export function listCharts(charts: { address: string }[]): ReviewNote[] {
  if (charts.length === 0) return [];
  const addresses = listOf(sortedSet(charts.map(({ address }) => address)), MAX_LISTED);
  const message = `The role bindings of ${addresses} are not in this file. Declare them with init --kubernetes --except.`;
  return [{ subject: 'Helm releases', message }];
}

export function carryInside(
  inside: FoundInside[],
  notes: ReviewNote[],
  locate: (place: Place) => { name: string; region?: string },
): DraftBlock[] {
  refuseSeveralClusters(inside);
  const placed = [...groupBy(inside, ({ name, region }) => JSON.stringify([name, region])).values()].flatMap((same) => {
    const place = locate(same[0] ?? {});
    return same.map((item) => ({ item, ...place }));
  });
  return [...groupBy(placed, ({ name, region }) => `${region} ${name}`).values()].flatMap((same) =>
    same.slice(0, 1).map(({ name, region }): DraftBlock => {
      const lists = carryLists(
        same.map(({ item }) => item),
        notes,
      );
      return { type: 'cluster', names: [name], regions: region ? [region] : [], ...lists };
    }),
  );
}

/** A Kubernetes resource does not say which cluster it is in. */
function refuseSeveralClusters(inside: FoundInside[]): void {
  const objects = inside.filter((item) => !('issuerUrl' in item));
  const providers = sortedSet(objects.map(({ provider = 'the default' }) => provider));
  if (providers.length < 2) return;
  throw new UserError(
    `These Kubernetes resources use several providers (${listOf(providers)}), and one --cluster cannot stand for several clusters. Leave out --kubernetes, and use init --kubernetes --except for them.`,
  );
}

/** A list is stated only if something is in it, since an empty one would make all that is live drift. */
function carryLists(inside: FoundInside[], notes: ReviewNote[]) {
  const bindings: Declaration[] = [];
  const mappings: Declaration[] = [];
  const urls: string[] = [];
  for (const item of inside) {
    const note: Note = (message) => notes.push({ subject: item.address, message });
    if ('binding' in item) {
      const { binding } = item;
      for (const subject of binding.subjects) {
        const declaration = carryBinding({ subject, binding }, note);
        if (declaration) bindings.push(declaration);
      }
    } else if ('awsAuth' in item) {
      const { mappings: written, faults, unread } = parseAwsAuth(item.awsAuth);
      // The parser's reason may quote the text, which here is part of a state.
      for (const { key } of faults) note(`${leftOutWith(item.awsAuth[key])}. Its key ${key} maps nobody.`);
      if (unread) note(`Left out in part: ${unread}`);
      for (const mapping of inForce(written, notes)) {
        const declaration = carryMapping(mapping, (message) =>
          notes.push({ subject: mappingSubject(mapping), message }),
        );
        if (declaration) mappings.push(declaration);
      }
    } else {
      const { data, fault } = check(issuerUrl, item.issuerUrl, 'issuerUrl');
      if (data) urls.push(data);
      else note(`Left out: ${fault}`);
    }
  }
  return {
    ...(bindings.length > 0 && { roleBindings: distinct(bindings) }),
    ...(mappings.length > 0 && { awsAuth: distinct(mappings) }),
    ...(urls.length > 0 && { identityProviders: sortedSet(urls) }),
  };
}

function distinct(declarations: Declaration[]): DraftItem[] {
  return [...new Map(declarations.map((declaration) => [JSON.stringify(declaration), declaration]))]
    .sort(([a], [b]) => byText(a, b))
    .map(([, declaration]) => ({ declaration }));
}
