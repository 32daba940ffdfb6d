# Gives the on-call role a way into the sandbox's staging cluster and its network. See docs/pull-request.md.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_eks_access_entry" "on_call" {
  cluster_name  = "staging"
  principal_arn = "arn:aws:iam::111122223333:role/on-call"
}

resource "aws_eks_access_policy_association" "on_call" {
  cluster_name  = aws_eks_access_entry.on_call.cluster_name
  principal_arn = aws_eks_access_entry.on_call.principal_arn
  policy_arn    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"

  access_scope {
    type       = "namespace"
    namespaces = ["web"]
  }
}

resource "aws_ec2_client_vpn_authorization_rule" "on_call" {
  client_vpn_endpoint_id = "cvpn-endpoint-0a1b2c3d4e5f67890"
  target_network_cidr    = "10.20.0.0/16"
  access_group_id        = "on-call"
  description            = "Staging"
}
