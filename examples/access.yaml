# yaml-language-server: $schema=../schema/access-drift.schema.json
version: 1
account: "111122223333"
regions: [eu-west-1, us-east-1]
mode: notify # `enforce` lets scheduled runs repair
groupNames:
  9067d1a2-0c4e-4b8e-a1f3-5d2e7c9b6a10: dba

# Keys that start with x- are free to hold anchors.
x-policies:
  admin: &admin { policyArn: AmazonEKSClusterAdminPolicy, accessScope: { type: cluster } }
  view: &view { policyArn: AmazonEKSViewPolicy, accessScope: { type: cluster } }

clusters:
  # All blocks that match a cluster add up. Whatever else is live there is drift.
  - name: "*"
    accessEntries:
      - principalArn: arn:aws:iam::${account}:role/ops
        accessPolicies: [*admin]
      - permissionSet: Developers
        accessPolicies: [*view]
      - principalArn: arn:aws:iam::${account}:role/${cluster}-karpenter-*
        type: EC2_LINUX
        managedBy: terraform

  - name: [prod-*, "!prod-lab"]
    authenticationMode: API
    publicAccessCidrs: [203.0.113.0/24]
    accessEntries:
      - principalArn: arn:aws:iam::${account}:role/deploy
        username: "deploy:{{SessionName}}"
        kubernetesGroups: [deployers]
      - permissionSet: Developers
        accessPolicies:
          - policyArn: AmazonEKSEditPolicy
            accessScope: { type: namespace, namespaces: [web, api] }
            expires: 2027-01-31T18:00:00Z
            reason: database migration

  # awsAuth or roleBindings has the scan read the cluster's Kubernetes API as well.
  - name: legacy-*
    identityProviders: []
    awsAuth:
      - principalArn: arn:aws:iam::${account}:role/legacy-ci
        username: ci
        groups: [deployers]
    roleBindings:
      - { group: deployers, clusterRole: edit, namespaces: [web, "preview-*"] }
      - { user: ci, role: log-reader, namespaces: [web], maxGrade: read-only }
      - { serviceAccount: argocd/controller, clusterRole: cluster-admin }
    ignore:
      - { group: "hackathon-*", expires: 2027-03-01 }

  - name: staging
    region: eu-west-1
    mode: enforce
    ignore:
      - principalArn: arn:aws:iam::${account}:role/preview-*
        reason: made and removed by CI

vpnEndpoints:
  - id: cvpn-endpoint-0123456789abcdef0
    authorizationRules:
      - { targetNetworkCidr: 10.0.0.0/16, accessGroupId: staff, description: Office network }
      - { targetNetworkCidr: 10.0.5.0/24, accessGroupId: 9067d1a2-0c4e-4b8e-a1f3-5d2e7c9b6a10 }
      - { targetNetworkCidr: 10.9.0.0/24, authorizeAllGroups: true }
