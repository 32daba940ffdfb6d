import { type Context, operation } from '../../service.js';
import { clusterResource, type InCluster, listing, notFound, type Paged, requireCluster } from './lookup.js';

interface Named extends InCluster {
  identityProviderConfig?: { type?: string; name?: string };
}

const CONFIG_ID = '7a1d9c40-52be-4f08-b3e6-91c0d4a8f275';

function configArn({ clusterName, identityProviderConfig }: Named, { account, region }: Context): string {
  const resource = `identityproviderconfig/${clusterName}/oidc/${identityProviderConfig?.name}/${CONFIG_ID}`;
  return account.arn('eks', region, resource);
}

export const identityProviderOperations = {
  ListIdentityProviderConfigs: operation<InCluster & Paged>({
    resources: clusterResource,
    run(input, context) {
      const configs = requireCluster(input, context).identityProviders.map(({ name }) => ({ type: 'oidc', name }));
      return listing('identityProviderConfigs', configs, ({ name }) => name, input, context);
    },
  }),
  DescribeIdentityProviderConfig: operation<Named>({
    resources: (input, context) => [configArn(input, context)],
    run(input, context) {
      const asked = input.identityProviderConfig;
      const provider = requireCluster(input, context).identityProviders.find(({ name }) => name === asked?.name);
      if (!provider || asked?.type !== 'oidc') throw notFound(`No identity provider found for name: ${asked?.name}.`);
      const { name, clientId = 'kubernetes', status = 'ACTIVE', ...rest } = provider;
      const oidc = {
        identityProviderConfigName: name,
        identityProviderConfigArn: configArn(input, context),
        clusterName: input.clusterName,
        clientId,
        status,
        ...rest,
      };
      return { identityProviderConfig: { oidc } };
    },
  }),
  // EKS takes minutes over this. Here it is done at once.
  DisassociateIdentityProviderConfig: operation<Named>({
    write: true,
    resources: (input, context) => [configArn(input, context)],
    run(input, context) {
      const cluster = requireCluster(input, context);
      const asked = input.identityProviderConfig;
      const others = cluster.identityProviders.filter(({ name }) => asked?.type !== 'oidc' || name !== asked.name);
      if (others.length === cluster.identityProviders.length)
        throw notFound(`No identity provider found for name: ${asked?.name}.`);
      cluster.identityProviders = others;
      return { update: { status: 'Successful', type: 'DisassociateIdentityProviderConfig' } };
    },
  }),
};
