# Uploads access-drift's code and deploys its templates, in one account or as StackSets. See docs/deploying.md.
terraform {
  required_version = ">= 1.9"
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

locals {
  given = merge(
    { access-drift = merge(var.parameters, { CodeBucket = var.bucket, CodePrefix = "" }) },
    var.reader_role_parameters == null ? {} : { reader-role = var.reader_role_parameters },
  )
  names = { access-drift = "access-drift", reader-role = "access-drift-reader-role" }
  paths = { for name in keys(local.given) : name => "${var.files}/${name}.template.json" }

  # Defaults are stated, since a StackSet would otherwise differ at every plan, and a removed value would stay in force.
  parameters = {
    for name, path in local.paths : name => merge(
      { for key, parameter in jsondecode(file(path)).Parameters : key => parameter.Default if can(parameter.Default) },
      local.given[name],
    )
  }
  urls = {
    for name, object in aws_s3_object.template :
    name => "https://${aws_s3_bucket.code.bucket_regional_domain_name}/${object.key}"
  }
  stacks     = var.stack_set == null ? local.paths : {}
  stack_sets = var.stack_set == null ? {} : local.paths
}

# Whoever can write here chooses the code that the stack runs.
resource "aws_s3_bucket" "code" {
  bucket = var.bucket
}

resource "aws_s3_bucket_policy" "organization" {
  count  = var.stack_set == null ? 0 : 1
  bucket = aws_s3_bucket.code.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = "*"
      Action    = "s3:GetObject"
      Resource  = "${aws_s3_bucket.code.arn}/*"
      Condition = { StringEquals = { "aws:PrincipalOrgID" = var.stack_set.organization_id } }
    }]
  })
}

resource "aws_s3_object" "code" {
  for_each = fileset(var.files, "*.zip")
  bucket   = aws_s3_bucket.code.id
  key      = each.key
  source   = "${var.files}/${each.key}"

  # A rollback needs the old code, so that is removed only after the update.
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_s3_object" "template" {
  for_each   = local.paths
  bucket     = aws_s3_bucket.code.id
  key        = "${each.key}-${filesha256(each.value)}.json"
  source     = each.value
  depends_on = [aws_s3_object.code, aws_s3_bucket_policy.organization]
}

resource "aws_cloudformation_stack" "this" {
  for_each     = local.stacks
  name         = local.names[each.key]
  template_url = local.urls[each.key]
  parameters   = local.parameters[each.key]
  capabilities = ["CAPABILITY_NAMED_IAM"]
}

resource "aws_cloudformation_stack_set" "this" {
  for_each         = local.stack_sets
  name             = local.names[each.key]
  template_url     = local.urls[each.key]
  parameters       = local.parameters[each.key]
  capabilities     = ["CAPABILITY_NAMED_IAM"]
  permission_model = "SERVICE_MANAGED"
  call_as          = var.stack_set.call_as

  auto_deployment {
    enabled                          = true
    retain_stacks_on_account_removal = false
  }

  # AWS fills this in for a service-managed set.
  lifecycle {
    ignore_changes = [administration_role_arn]
  }
}

# In the provider's region, which is the bucket's: Lambda takes code from no other.
resource "aws_cloudformation_stack_set_instance" "this" {
  for_each       = local.stack_sets
  stack_set_name = aws_cloudformation_stack_set.this[each.key].name
  call_as        = var.stack_set.call_as

  deployment_targets {
    organizational_unit_ids = var.stack_set.organizational_unit_ids
  }
}

output "outputs" {
  description = "Each stack's outputs. Empty for StackSets."
  value       = { for name, stack in aws_cloudformation_stack.this : name => stack.outputs }
}
