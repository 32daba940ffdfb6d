variable "files" {
  description = "The directory that `access-drift template --out` wrote."
  type        = string

  validation {
    condition     = fileexists("${var.files}/access-drift.template.json")
    error_message = "There is no template in that directory. Run: access-drift template --out DIR"
  }
}

variable "bucket" {
  description = "The name of a new bucket, for the code."
  type        = string
}

variable "parameters" {
  description = "The stack's parameters, other than CodeBucket and CodePrefix."
  type        = map(string)
  default     = {}
}

variable "reader_role_parameters" {
  description = "The reader role's parameters. Without them, no reader role is made."
  type        = map(string)
  default     = null
}

variable "stack_set" {
  description = "Deploys to every account in these organizational units, in place of the provider's own account."
  type = object({
    organization_id         = string
    organizational_unit_ids = list(string)
    call_as                 = optional(string, "SELF")
  })
  default = null
}
