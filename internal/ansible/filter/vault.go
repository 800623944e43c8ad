package filter

import (
	"cmp"
	"crypto/rand"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/vault"
)

var vaultFilters = []*jinja.Func{
	{
		Name:   builtin + "vault",
		Params: "secret, salt=None, vault_id='filter_default', wrap_object=False, vaultid=None", Run: encrypt,
	},
	{Name: builtin + "unvault", Params: "secret, vault_id='filter_default', vaultid=None", Run: decrypt},
}

var vaultTests = []*jinja.Func{
	{Name: builtin + "vault_encrypted", KeepsText: true, Run: isVaulted},
	{Name: builtin + "vaulted_file", Run: isVaultedFile},
}

// textAndSecret returns the input and the password of the vault filters.
func textAndSecret(c *jinja.Call) (text, secret string, err error) {
	secret, isText := value.AsString(c.Arg("secret"))
	if !isText {
		return "", "", module.Failf("Secret passed is required to be a string, instead we got: %s",
			value.TypeName(c.Arg("secret")))
	}
	text, err = asStr(c.Input)
	return text, secret, err
}

func encrypt(c *jinja.Call) (value.Value, error) {
	text, secret, err := textAndSecret(c)
	if err != nil {
		return nil, err
	}
	salt := rand.Text()
	if c.Arg("salt") != nil {
		salt = value.Str(c.Arg("salt"))
	}
	return vault.Encrypt(text, secret, cmp.Or(optionalStr(c, "vaultid"), c.Str("vault_id")), []byte(salt))
}

func decrypt(c *jinja.Call) (value.Value, error) {
	text, secret, err := textAndSecret(c)
	if err != nil || !vault.IsEncrypted([]byte(text)) {
		return text, err
	}
	plain, err := vault.Decrypt(text, secret)
	if err != nil {
		return nil, module.Failf("Unable to decrypt: %w", err)
	}
	module.Secret(c.Context(), plain)
	return value.Secret(value.Unsafe(plain)), nil
}

func isVaulted(c *jinja.Call) (value.Value, error) {
	text, ok := c.Input.(*value.Text)
	return ok && text.Class == value.Decrypted, nil
}

func isVaultedFile(c *jinja.Call) (value.Value, error) {
	if !pypath.IsFile(c.Text()) {
		return nil, module.Failf("Cannot test if the file %s is a vault", c.Text())
	}
	return vault.IsEncryptedFile(c.Text()), nil
}
