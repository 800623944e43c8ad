package crypto

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var (
	privateKeyParams = []module.Param{
		{Name: "type", Type: module.Str, Default: "RSA",
			Choices:   strings.Fields("DSA ECC Ed25519 Ed448 RSA X25519 X448"),
			Supported: strings.Fields("ECC Ed25519 RSA X25519")},
		{Name: "size", Type: module.Int, Default: int64(4096)},
		{Name: "curve", Type: module.Str, Supported: slices.Sorted(maps.Keys(curves))},
		{Name: "passphrase", Type: module.Str, Secret: true},
		{Name: "cipher", Type: module.Str, Choices: []string{"auto"}},
		{Name: "format", Type: module.Str, Default: "auto_ignore",
			Choices: strings.Fields("pkcs1 pkcs8 raw auto auto_ignore")},
		{Name: "format_mismatch", Type: module.Str, Default: "regenerate", Choices: []string{"regenerate", "convert"}},
		{
			Name: "regenerate", Type: module.Str, Default: "full_idempotence",
			Choices: strings.Fields("never fail partial_idempotence full_idempotence always"),
		},
	}
	privateKeyPipeParams = []module.Param{
		{Name: "content", Type: module.Str, Secret: true},
		{Name: "content_base64", Type: module.Bool},
		{Name: "return_current_key", Type: module.Bool},
	}
	publicKeyParams = []module.Param{
		{Name: "format", Type: module.Str, Default: "PEM", Choices: []string{"OpenSSH", "PEM"}},
	}
)

func (t *task) privateKeyPipe(ctx context.Context) (*value.Dict, error) {
	existing := t.Args.Str("content")
	if t.Args.Bool("content_base64") {
		decoded, err := base64.StdEncoding.DecodeString(existing)
		if err != nil {
			return nil, fmt.Errorf("content: %w", err)
		}
		existing = string(decoded)
	}
	m, err := t.ensurePrivateKey(ctx, existing)
	if err != nil {
		return nil, err
	}
	if m.changed || t.Args.Bool("return_current_key") {
		m.result.Set("privatekey", secretKey(ctx, m.content))
	}
	return extend(m.result, "changed", m.changed), nil
}

// secretKey returns a key as a result has it, a raw one in Base64, and has it masked wherever the run is reported.
func secretKey(ctx context.Context, content string) value.Value {
	if findPEM(content, "") == nil {
		content = base64.StdEncoding.EncodeToString([]byte(content))
	}
	module.Secret(ctx, content)
	return value.Secret(content)
}

func (t *task) ensurePrivateKey(ctx context.Context, existing string) (made, error) {
	spec := keySpec{kind: t.Args.Str("type"), curve: t.Args.Str("curve"), size: int(t.Args.Int("size"))}
	if err := spec.check(); err != nil {
		return made{}, err
	}
	format := t.Args.Str("format")
	if strings.HasPrefix(format, "auto") {
		format = spec.usualFormat()
	}
	key, convert, err := t.keyToKeep(spec, format, existing)
	if err != nil {
		return made{}, err
	}
	m := made{content: existing, changed: key == nil || convert}
	if key == nil {
		if key, err = spec.generate(ctx); err != nil {
			return made{}, err
		}
	}
	if m.changed {
		if m.content, err = encodePrivateKey(key, format, t.Args.Str("passphrase")); err != nil {
			return made{}, err
		}
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	m.result = value.DictOf("type", spec.kind, "size", int64(spec.size), "fingerprint", fingerprints(public))
	if spec.kind == "ECC" {
		m.result.Set("curve", spec.curve)
	}
	return m, err
}

// keyToKeep applies the argument regenerate. It returns nil if a new key is to be made,
// and otherwise says whether the key is to be written again in the wanted format.
func (t *task) keyToKeep(spec keySpec, format, existing string) (key privateKey, convert bool, err error) {
	const advice = "Will not proceed. To force regeneration, set regenerate to full_idempotence or always"
	policy := t.Args.Str("regenerate")
	if existing == "" || policy == "always" || t.Args.Bool("force") {
		return nil, false, nil
	}
	key, found, err := parsePrivateKey(existing, t.Args.Str("passphrase"))
	if raw, ok := spec.parseRaw(existing); ok && err != nil {
		key, found, err = raw, formatRaw, nil
	}
	// A key that only reeve cannot read may well fit, and must not be lost.
	if _, foreign := errors.AsType[*unsupportedError](err); foreign {
		return nil, false, err
	}
	if err != nil && policy != "full_idempotence" {
		return nil, false, module.Failf("Unable to read the key: %w. %s", err, advice)
	}
	if err != nil {
		return nil, false, nil
	}
	formatFits := found == format || t.Args.Str("format") == "auto_ignore"
	converts := t.Args.Str("format_mismatch") == "convert"
	switch {
	case policy == "never", spec.fits(key) && (formatFits || converts):
		return key, converts && !formatFits, nil
	case policy != "fail":
		return nil, false, nil
	case !spec.fits(key):
		return nil, false, module.Failf("Key has wrong type and/or size. %s", advice)
	}
	return nil, false, module.Failf("Key has wrong format. %s, or format_mismatch to convert", advice)
}

func (t *task) ensurePublicKey(_ context.Context, existing string) (made, error) {
	key, err := t.key("privatekey_")
	if err != nil {
		return made{}, err
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return made{}, err
	}
	content := encodePEM("PUBLIC KEY", der)
	block := findPEM(existing, "PUBLIC KEY")
	fits := block != nil && string(block.Bytes) == string(der)
	if t.Args.Str("format") == "OpenSSH" {
		public, err := ssh.NewPublicKey(key.Public())
		if err != nil {
			return made{}, err
		}
		content = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
		fits = strings.HasPrefix(existing, content)
	}
	m := made{content: existing, changed: !fits || t.Args.Bool("force"), result: value.DictOf(
		"privatekey", t.Args.Value("privatekey_path"), "format", t.Args.Value("format"), "fingerprint",
		fingerprints(der))}
	if m.changed {
		m.content = content
	}
	return m, nil
}
