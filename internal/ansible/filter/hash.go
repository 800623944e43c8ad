package filter

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/crypto/blake2b"

	"github.com/reeve/reeve/internal/ansible/confighash"
	"github.com/reeve/reeve/internal/ansible/crypt"
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var hashFilters = []*jinja.Func{
	{Name: builtin + "hash", Params: "hashtype='sha1'", Run: func(c *jinja.Call) (value.Value, error) {
		return digest(c, c.Str("hashtype"))
	}},
	{Name: builtin + "sha1", Aliases: builtins("checksum"), Run: func(c *jinja.Call) (value.Value, error) {
		return digest(c, "sha1")
	}},
	{Name: builtin + "md5", Run: func(c *jinja.Call) (value.Value, error) { return digest(c, "md5") }},
	{Name: builtin + "to_uuid", Params: "namespace='361e6d51-faec-444a-9079-341386da8e2e'", Run: toUUID},
	{
		Name:   builtin + "password_hash",
		Params: "hashtype='sha512', salt=None, salt_size=None, rounds=None, ident=None", Run: passwordHash,
	},
	{
		Name:    "kubernetes.core.k8s_config_resource_name",
		Aliases: []string{"community.kubernetes.k8s_config_resource_name"}, Run: configResourceName,
	},
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New,
	"sha384": sha512.New384, "sha512": sha512.New, "sha512_224": sha512.New512_224, "sha512_256": sha512.New512_256,
	"sha3_224": func() hash.Hash { return sha3.New224() },
	"sha3_256": func() hash.Hash { return sha3.New256() },
	"sha3_384": func() hash.Hash { return sha3.New384() },
	"sha3_512": func() hash.Hash { return sha3.New512() },
	"blake2b": func() hash.Hash {
		h, _ := blake2b.New512(nil) // Only a key can be at fault.
		return h
	},
}

func digest(c *jinja.Call, algorithm string) (value.Value, error) {
	newHash, ok := hashes[strings.ToLower(algorithm)]
	if !ok {
		return nil, fmt.Errorf("unsupported hash type %s", algorithm)
	}
	h := newHash()
	h.Write([]byte(toText(c.Input)))
	return hex.EncodeToString(h.Sum(nil)), defined(c.Input)
}

func toUUID(c *jinja.Call) (value.Value, error) {
	given := value.Str(c.Arg("namespace"))
	namespace, err := uuid.Parse(given)
	if err != nil {
		return nil, module.Failf("Invalid value '%s' for 'namespace': %w", given, err)
	}
	return uuid.NewSHA1(namespace, []byte(toText(c.Input))).String(), nil
}

func passwordHash(c *jinja.Call) (value.Value, error) {
	return crypt.Hash(c.Context(), toText(c.Input), crypt.Settings{
		Scheme: c.Str("hashtype"), Salt: optionalStr(c, "salt"), SaltSize: optionalInt(c, "salt_size", 0),
		Rounds: optionalInt(c, "rounds", 0), Ident: optionalStr(c, "ident"),
	})
}

func configResourceName(c *jinja.Call) (value.Value, error) {
	resource, err := asDict(c.Input)
	if err != nil {
		return nil, err
	}
	name, ok := value.AsString(resource.Dig("metadata", "name"))
	if !ok {
		return nil, errors.New("resource must have a metadata.name key to generate a resource name")
	}
	suffix, err := confighash.Of(resource)
	return name + "-" + suffix, err
}
