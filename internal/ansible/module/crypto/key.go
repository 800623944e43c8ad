package crypto

import (
	"context"
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
)

// privateKey is what all of Go's private keys can do.
type privateKey interface{ Public() crypto.PublicKey }

// The formats of a private key. What the collection calls pkcs1 is SEC 1 for an elliptic curve.
const (
	formatPKCS1 = "pkcs1"
	formatPKCS8 = "pkcs8"
	formatRaw   = "raw"
)

// The sizes of RSA keys: Go makes none smaller, and a larger one takes minutes.
const smallestRSA, largestRSA = 1024, 8192

// maxKeyText is far above the size of any real key. The time to check one grows with the cube of its size.
const maxKeyText = 16 << 10

var curves = map[string]elliptic.Curve{
	"secp224r1": elliptic.P224(), "secp256r1": elliptic.P256(),
	"secp384r1": elliptic.P384(), "secp521r1": elliptic.P521(),
}

func curveName(curve elliptic.Curve) string { return fmt.Sprintf("secp%dr1", curve.Params().BitSize) }

// keyType returns the collection's name for the type of a public key.
func keyType(key crypto.PublicKey) string {
	switch key.(type) {
	case *rsa.PublicKey:
		return "RSA"
	case *ecdsa.PublicKey:
		return "ECC"
	case ed25519.PublicKey:
		return "Ed25519"
	case *ecdh.PublicKey:
		return "X25519"
	}
	return "unknown"
}

func sameKey(a, b crypto.PublicKey) bool {
	comparable, ok := a.(interface{ Equal(crypto.PublicKey) bool })
	return ok && comparable.Equal(b)
}

// keySpec is the key that a task asks for.
type keySpec struct {
	kind, curve string
	size        int
}

func (s keySpec) check() error {
	switch {
	case s.kind == "DSA" || s.kind == "Ed448" || s.kind == "X448":
		return unsupported("type: %s", s.kind)
	case s.kind == "ECC" && s.curve == "":
		return errors.New("type is ECC but all of the following are missing: curve")
	case s.kind == "ECC" && curves[s.curve] == nil:
		return unsupported("curve: %s", s.curve)
	case s.kind == "RSA" && (s.size < smallestRSA || s.size > largestRSA):
		return fmt.Errorf("size must be from %d to %d, and is %d", smallestRSA, largestRSA, s.size)
	}
	return nil
}

func (s keySpec) fits(key privateKey) bool {
	switch public := key.Public().(type) {
	case *rsa.PublicKey:
		return s.kind == "RSA" && public.N.BitLen() == s.size
	case *ecdsa.PublicKey:
		return s.kind == "ECC" && curveName(public.Curve) == s.curve
	}
	return keyType(key.Public()) == s.kind
}

func (s keySpec) generate(ctx context.Context) (privateKey, error) {
	switch s.kind {
	case "RSA":
		// It can take seconds, in which other resources should not wait.
		defer module.Waiting(ctx)()
		return rsa.GenerateKey(rand.Reader, s.size)
	case "ECC":
		return ecdsa.GenerateKey(curves[s.curve], rand.Reader)
	case "X25519":
		return ecdh.X25519().GenerateKey(rand.Reader)
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return key, err
}

// usualFormat is the format that OpenSSL has always had for the type, or else PKCS #8.
func (s keySpec) usualFormat() string {
	if s.kind == "RSA" || s.kind == "ECC" {
		return formatPKCS1
	}
	return formatPKCS8
}

// parseRaw reads the 32 bytes that are a whole key of the types that have such a form.
func (s keySpec) parseRaw(content string) (privateKey, bool) {
	if len(content) != ed25519.SeedSize {
		return nil, false
	}
	if s.kind == "X25519" {
		key, err := ecdh.X25519().NewPrivateKey([]byte(content))
		return key, err == nil
	}
	return ed25519.NewKeyFromSeed([]byte(content)), s.kind == "Ed25519"
}

var (
	errPassphrase = errors.New("wrong passphrase provided for the private key")
	errNoKey      = errors.New("it is not a private key in PEM")
)

// findPEM returns the first block whose type ends in suffix, or nil.
func findPEM(content, suffix string) *pem.Block {
	block, rest := pem.Decode([]byte(content))
	for block != nil && !strings.HasSuffix(block.Type, suffix) {
		block, rest = pem.Decode(rest)
	}
	return block
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// parsePrivateKey reads a key in PEM. It must be encrypted if and only if there is a passphrase.
func parsePrivateKey(content, passphrase string) (key privateKey, format string, err error) {
	block := findPEM(content, "PRIVATE KEY")
	if block == nil || len(block.Bytes) > maxKeyText {
		return nil, "", errNoKey
	}
	der, err := decrypt(block, passphrase)
	if err != nil {
		return nil, "", err
	}
	var parsed crypto.PrivateKey
	format = formatPKCS1
	switch block.Type {
	case "RSA PRIVATE KEY":
		parsed, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		parsed, err = x509.ParseECPrivateKey(der)
	case "PRIVATE KEY", encryptedPKCS8:
		format = formatPKCS8
		parsed, err = x509.ParsePKCS8PrivateKey(der)
	default:
		return nil, "", unsupported("a key that begins %s", block.Type)
	}
	if err != nil {
		return nil, "", fmt.Errorf("the private key cannot be read: %w", err)
	}
	return parsed.(privateKey), format, nil
}

func encodePrivateKey(key privateKey, format, passphrase string) (string, error) {
	if format == formatPKCS8 {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil || passphrase == "" {
			return encodePEM("PRIVATE KEY", der), err
		}
		return encryptPKCS8(der, passphrase)
	}
	raw := format == formatRaw && passphrase == ""
	switch key := key.(type) {
	case *rsa.PrivateKey:
		if format == formatPKCS1 {
			return encodeTraditional("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key), passphrase)
		}
	case *ecdsa.PrivateKey:
		if format == formatPKCS1 {
			der, err := x509.MarshalECPrivateKey(key)
			if err != nil {
				return "", err
			}
			return encodeTraditional("EC PRIVATE KEY", der, passphrase)
		}
	case ed25519.PrivateKey:
		if raw {
			return string(key.Seed()), nil
		}
	case *ecdh.PrivateKey:
		if raw {
			return string(key.Bytes()), nil
		}
	}
	return "", fmt.Errorf("this %s key cannot be written in the format %s", keyType(key.Public()), format)
}

// signerParams give the key that a module signs with, or takes the public half of.
var signerParams = []module.Param{
	{Name: "privatekey_path", Type: module.Path},
	{Name: "privatekey_content", Type: module.Str, Secret: true},
	{Name: "privatekey_passphrase", Type: module.Str, Secret: true},
}

// key reads the private key of the arguments that begin with prefix.
func (t *task) key(prefix string) (privateKey, error) {
	content, err := t.requiredInput(prefix)
	if err != nil {
		return nil, err
	}
	key, _, err := parsePrivateKey(content, t.Args.Str(prefix+"passphrase"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.TrimSuffix(prefix, "_"), err)
	}
	return key, nil
}

// signingDigests are those of signatureAlgorithms.
var signingDigests = []string{"sha256", "sha384", "sha512"}

// signatureAlgorithms are by the type of key and the digest.
var signatureAlgorithms = map[[2]string]x509.SignatureAlgorithm{
	{"RSA", "sha256"}: x509.SHA256WithRSA, {"ECC", "sha256"}: x509.ECDSAWithSHA256,
	{"RSA", "sha384"}: x509.SHA384WithRSA, {"ECC", "sha384"}: x509.ECDSAWithSHA384,
	{"RSA", "sha512"}: x509.SHA512WithRSA, {"ECC", "sha512"}: x509.ECDSAWithSHA512,
}

// signatureAlgorithm combines a key with the digest that an argument names.
func (t *task) signatureAlgorithm(key privateKey, argument string) (x509.SignatureAlgorithm, error) {
	kind := keyType(key.Public())
	switch kind {
	case "Ed25519":
		return x509.PureEd25519, nil
	case "X25519":
		return 0, errors.New("an X25519 key cannot sign")
	}
	algorithm, ok := signatureAlgorithms[[2]string{kind, t.Args.Str(argument)}]
	if !ok {
		return 0, unsupported("%s: %s", argument, t.Args.Str(argument))
	}
	return algorithm, nil
}
