// What a stock EKS cluster holds. Names and scopes are the real ones, and so are the subjects, where a listing shows
// them: otherwise a role is bound to its namesake. Rules are abridged, and so are Kubernetes' forty or so controllers.
import { binding, type Manifest, RBAC_GROUP, type Rule, role, rule } from './manifests.js';

const READ = 'get list watch';
const WRITE = 'create delete deletecollection patch update';
const WORKLOADS = 'daemonsets deployments deployments/scale replicasets statefulsets';
const AUTHENTICATION_READER = 'extension-apiserver-authentication-reader';

const urls = (verb: string, paths: string): Rule => ({ verbs: [verb], nonResourceURLs: paths.split(' ') });
const events = rule('create patch update', '', 'events');
const leases = rule('create get update', 'coordination.k8s.io', 'leases');
const watches = (resources: string) => rule(READ, '', resources);
const aggregateTo = (name: string) => ({ [`${RBAC_GROUP}/aggregate-to-${name}`]: 'true' });

function labelled(manifest: Manifest, labels: Record<string, string>): Manifest {
  return { ...manifest, metadata: { ...manifest.metadata, labels } };
}

/** One of the three roles for people, which collects its rules by label and passes them on to the next. */
function aggregated(name: string, next: string | undefined, ...rules: Rule[]): Manifest[] {
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: aggregateTo(name) }] };
  return [
    labelled({ ...role(name), aggregationRule }, next ? aggregateTo(next) : {}),
    labelled(role(`system:aggregate-to-${name}`, ...rules), aggregateTo(name)),
  ];
}

/** A role, and a binding of the same name. */
function bound(path: string, subjects: string[], ...rules: Rule[]): Manifest[] {
  const granted = role(path, ...rules);
  return [granted, binding(path, `${granted.kind} ${granted.metadata.name}`, ...subjects)];
}

const component = (name: string, ...rules: Rule[]) => bound(name, [`User ${name}`], ...rules);
const inKubeSystem = (name: string, ...rules: Rule[]) => bound(`kube-system/${name}`, [`User ${name}`], ...rules);
const controller = (name: string, ...rules: Rule[]) =>
  bound(`system:controller:${name}`, [`ServiceAccount kube-system/${name}`], ...rules, events);

const KUBERNETES = [
  bound('cluster-admin', ['Group system:masters'], rule('*', '*', '*'), urls('*', '*')),
  aggregated(
    'view',
    'edit',
    watches('configmaps endpoints events namespaces persistentvolumeclaims pods pods/log serviceaccounts services'),
    rule(READ, 'apps', WORKLOADS),
    rule(READ, 'batch', 'cronjobs jobs'),
    rule(READ, 'networking.k8s.io', 'ingresses networkpolicies'),
  ),
  aggregated(
    'edit',
    'admin',
    rule(`${READ} ${WRITE}`, '', 'pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy'),
    rule(WRITE, '', 'configmaps events persistentvolumeclaims pods serviceaccounts services'),
    rule('impersonate', '', 'serviceaccounts'),
    rule('create', '', 'pods/eviction serviceaccounts/token'),
    rule(WRITE, 'apps', WORKLOADS),
    rule(WRITE, 'batch', 'cronjobs jobs'),
    rule(WRITE, 'networking.k8s.io', 'ingresses networkpolicies'),
  ),
  aggregated(
    'admin',
    undefined,
    rule('create', 'authorization.k8s.io', 'localsubjectaccessreviews'),
    rule(`${READ} ${WRITE}`, RBAC_GROUP, 'rolebindings roles'),
  ),
  bound(
    'system:basic-user',
    ['Group system:authenticated'],
    rule('create', 'authorization.k8s.io', 'selfsubjectaccessreviews selfsubjectrulesreviews'),
    rule('create', 'authentication.k8s.io', 'selfsubjectreviews'),
  ),
  bound('system:discovery', ['Group system:authenticated'], urls('get', '/api /api/* /apis /apis/* /openapi/*')),
  bound(
    'system:public-info-viewer',
    ['Group system:authenticated', 'Group system:unauthenticated'],
    urls('get', '/healthz /livez /readyz /version'),
  ),
  bound('system:monitoring', ['Group system:monitoring'], urls('get', '/healthz /livez /metrics /readyz')),
  bound('system:service-account-issuer-discovery', ['Group system:serviceaccounts'], urls('get', '/openid/v1/jwks')),
  bound('system:node', [], rule(`${READ} create patch update`, '', 'nodes'), watches('configmaps pods secrets')),
  bound('system:node-proxier', ['User system:kube-proxy'], watches('endpoints nodes services'), events),
  component(
    'system:kube-controller-manager',
    rule('list watch', '*', '*'),
    rule('create', '', 'secrets serviceaccounts serviceaccounts/token'),
    leases,
  ),
  component('system:kube-scheduler', watches('nodes pods'), rule('create', '', 'bindings pods/binding'), leases),
  bound('system:volume-scheduler', ['User system:kube-scheduler'], rule(`${READ} update`, '', 'persistentvolumes')),
  ...['kube-controller-manager', 'kube-scheduler'].map((name) =>
    bound(
      `kube-system/system::leader-locking-${name}`,
      [`User system:${name}`, `ServiceAccount kube-system/${name}`],
      leases,
    ),
  ),
  role(`kube-system/${AUTHENTICATION_READER}`, rule(READ, '', 'configmaps', 'extension-apiserver-authentication')),
  binding(
    `kube-system/system::${AUTHENTICATION_READER}`,
    `Role ${AUTHENTICATION_READER}`,
    'User system:kube-controller-manager',
    'User system:kube-scheduler',
  ),
  controller('clusterrole-aggregation-controller', rule(`${READ} escalate patch update`, RBAC_GROUP, 'clusterroles')),
  ...['kube-system', 'kube-public'].map((namespace) =>
    bound(
      `${namespace}/system:controller:bootstrap-signer`,
      ['ServiceAccount kube-system/bootstrap-signer'],
      watches(namespace === 'kube-system' ? 'secrets' : 'configmaps'),
    ),
  ),
  controller('certificate-controller', rule(`${READ} delete`, 'certificates.k8s.io', 'certificatesigningrequests')),
  controller('deployment-controller', rule(`${READ} ${WRITE}`, 'apps', 'replicasets')),
  controller('replicaset-controller', rule('create delete list patch watch', '', 'pods')),
  controller('generic-garbage-collector', rule(`${READ} delete patch update`, '*', '*')),
  controller('namespace-controller', rule(`${READ} delete deletecollection`, '*', '*')),
];

const VPC_CONTROLLER = ['User eks:vpc-resource-controller', 'ServiceAccount kube-system/eks-vpc-resource-controller'];

const EKS = [
  binding('eks:addon-cluster-admin', 'ClusterRole cluster-admin', 'User eks:addon-manager'),
  binding('eks:kube-proxy', 'ClusterRole system:node-proxier', 'ServiceAccount kube-system/kube-proxy'),
  binding('eks:kube-proxy-fargate', 'ClusterRole system:node-proxier', 'Group system:node-proxier'),
  binding('eks:kube-proxy-windows', 'ClusterRole system:node-proxier', 'Group eks:kube-proxy-windows'),
  binding(
    'eks:certificate-controller',
    'ClusterRole system:controller:certificate-controller',
    'User eks:certificate-controller',
  ),
  bound(
    'eks:node-bootstrapper',
    ['Group system:bootstrappers', 'Group system:nodes'],
    rule('create', 'certificates.k8s.io', 'certificatesigningrequests/selfnodeserver'),
  ),
  bound('eks:cloud-provider-extraction-migration', ['User system:kube-controller-manager'], leases),
  bound('aws-node', ['ServiceAccount kube-system/aws-node'], watches('namespaces nodes pods'), events),
  bound('system:coredns', ['ServiceAccount kube-system/coredns'], watches('endpoints namespaces pods services')),
  bound(
    'eks:tagging-controller',
    ['ServiceAccount kube-system/tagging-controller'],
    rule(`${READ} patch`, '', 'nodes'),
  ),
  role('vpc-resource-controller-role', rule(`${READ} patch`, '', 'nodes pods')),
  binding('vpc-resource-controller-rolebinding', 'ClusterRole vpc-resource-controller-role', ...VPC_CONTROLLER),
  role('kube-system/eks-vpc-resource-controller-role', rule('create', '', 'configmaps'), leases),
  binding(
    'kube-system/eks-vpc-resource-controller-rolebinding',
    'Role eks-vpc-resource-controller-role',
    ...VPC_CONTROLLER,
  ),
  bound('eks:service-operations', ['Group eks:service-operations'], rule(READ, 'apps', '*'), watches('nodes pods')),
  role('kube-system/eks:service-operations-configmaps', rule(`${READ} patch update`, '', 'configmaps')),
  binding(
    'kube-system/eks:service-operations',
    'Role eks:service-operations-configmaps',
    'Group eks:service-operations',
  ),
  // A cluster that was made before Kubernetes 1.25 keeps these two, though pod security policies are gone.
  role('eks:podsecuritypolicy:privileged', rule('use', 'policy', 'podsecuritypolicies', 'eks.privileged')),
  binding(
    'eks:podsecuritypolicy:authenticated',
    'ClusterRole eks:podsecuritypolicy:privileged',
    'Group system:authenticated',
  ),
  ...Object.entries({ approver: 'approve', signer: 'sign' }).map(([job, verb]) =>
    bound(
      `eks:certificate-controller-${job}`,
      ['User eks:certificate-controller'],
      rule(verb, 'certificates.k8s.io', 'signers', 'kubernetes.io/kubelet-serving'),
    ),
  ),
  ...['az-poller', 'coredns-autoscaler', 'k8s-metrics', 'network-policy-controller'].flatMap((name) => [
    ...component(`eks:${name}`, watches('nodes')),
    ...inKubeSystem(`eks:${name}`, leases),
  ]),
  ...[
    'fargate-scheduler',
    'kms-storage-migrator',
    'network-webhooks',
    'nodewatcher',
    'pod-identity-mutating-webhook',
  ].map((name) => component(`eks:${name}`, watches('nodes pods serviceaccounts'))),
  component('eks:addon-manager', rule(`${READ} ${WRITE}`, 'apps', 'daemonsets deployments')),
  component('eks:node-manager', rule(`${READ} delete patch`, '', 'nodes'), rule('create', '', 'pods/eviction')),
  component('eks:fargate-manager', rule(`${READ} delete`, '', 'nodes pods')),
  component('eks:cloud-controller-manager', rule(`${READ} patch update`, '', 'nodes services'), events),
  component('eks:cluster-event-watcher', watches('events')),
  binding(
    'kube-system/eks:cloud-controller-manager:apiserver-authentication-reader',
    `Role ${AUTHENTICATION_READER}`,
    'User eks:cloud-controller-manager',
  ),
  inKubeSystem('eks:addon-manager', rule(`${READ} ${WRITE}`, '', 'configmaps serviceaccounts services')),
  inKubeSystem('eks:certificate-controller', leases),
  inKubeSystem('eks:authenticator', rule(READ, '', 'configmaps', 'aws-auth')),
  inKubeSystem('eks:node-manager', rule('get patch update', '', 'configmaps', 'aws-auth')),
  inKubeSystem('eks:fargate-manager', rule('get patch update', '', 'configmaps', 'aws-auth')),
];

/** What EKS adds to those that Kubernetes makes. */
export const EKS_OBJECTS: Manifest[] = EKS.flat();

export const DEFAULT_OBJECTS: Manifest[] = [...KUBERNETES.flat(), ...EKS_OBJECTS];
