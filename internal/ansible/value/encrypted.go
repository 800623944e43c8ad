package value

// Encrypted is the text of a YAML scalar with the tag !vault. Like a template, it is evaluated when it is read.
type Encrypted string

// TypeName implements [Object].
func (Encrypted) TypeName() string { return "AnsibleVaultEncryptedUnicode" }

// Repr implements [Object].
func (Encrypted) Repr() string { return "<encrypted with Ansible Vault>" }
