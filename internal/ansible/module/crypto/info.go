package crypto

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/sha3"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyhash"
	"github.com/reeve/reeve/internal/ansible/value"
)

func infoParams(secret bool) []module.Param {
	return []module.Param{{Name: "path", Type: module.Path}, {Name: "content", Type: module.Str, Secret: secret}}
}

var (
	privateKeyInfoParams = []module.Param{
		{Name: "passphrase", Type: module.Str, Secret: true},
		{Name: "return_private_key_data", Type: module.Bool},
		{Name: "check_consistency", Type: module.Bool},
	}
	nameEncodingParams = []module.Param{
		{Name: "name_encoding", Type: module.Str, Choices: []string{"ignore", "idna", "unicode"}},
	}
	certificateInfoParams = append([]module.Param{{Name: "valid_at", Type: module.Dict}}, nameEncodingParams...)
)

func (t *task) privateKeyInfo(ctx context.Context) (*value.Dict, error) {
	result := value.DictOf("can_load_key", false, "can_parse_key", false, "key_is_consistent", nil)
	content, err := t.requiredInput("")
	if err != nil {
		return result, err
	}
	result.Set("can_load_key", true)
	key, _, err := parsePrivateKey(content, t.Args.Str("passphrase"))
	if err != nil {
		return result, err
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return result, err
	}
	extend(result, "can_parse_key", true, "public_key", encodePEM("PUBLIC KEY", der),
		"public_key_fingerprints", fingerprints(der), "type", keyType(key.Public()), "public_data",
		publicData(key.Public()))
	if t.Args.Bool("check_consistency") {
		// x509 reads no key that is not.
		result.Set("key_is_consistent", true)
	}
	if t.Args.Bool("return_private_key_data") {
		data := privateData(key)
		for _, number := range data.All() {
			module.Secret(ctx, value.Str(number))
		}
		result.Set("private_data", data)
	}
	return result, nil
}

func (t *task) publicKeyInfo(context.Context) (*value.Dict, error) {
	content, err := t.requiredInput("")
	if err != nil {
		return nil, err
	}
	block := findPEM(content, "PUBLIC KEY")
	if block == nil {
		return nil, errors.New("it is not a public key in PEM")
	}
	var key crypto.PublicKey
	if block.Type == "RSA PUBLIC KEY" {
		key, err = x509.ParsePKCS1PublicKey(block.Bytes)
	} else {
		key, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return value.DictOf("fingerprints", fingerprints(der), "type", keyType(key), "public_data", publicData(key)), err
}

func (t *task) requestInfo(context.Context) (*value.Dict, error) {
	content, err := t.requiredInput("")
	if err != nil {
		return nil, err
	}
	request, err := parseRequest(content)
	if err != nil {
		return nil, err
	}
	result := &value.Dict{}
	describeName(result, "subject", request.RawSubject)
	describeKey(result, request.PublicKey, request.RawSubjectPublicKeyInfo)
	d := description{result, request.Extensions, t.Args.Str("name_encoding") == "unicode"}
	d.usages()
	d.names()
	d.identifiers()
	d.nameConstraints()
	if err := request.CheckSignature(); err != nil {
		return extend(result, "signature_valid", false), fmt.Errorf("the request's signature is invalid: %w", err)
	}
	return extend(result, "signature_valid", true), nil
}

// signatureNames are OpenSSL's.
var signatureNames = map[x509.SignatureAlgorithm]string{
	x509.MD5WithRSA: "md5WithRSAEncryption", x509.SHA1WithRSA: "sha1WithRSAEncryption",
	x509.SHA256WithRSA: "sha256WithRSAEncryption", x509.SHA384WithRSA: "sha384WithRSAEncryption",
	x509.SHA512WithRSA: "sha512WithRSAEncryption", x509.ECDSAWithSHA1: "ecdsa-with-SHA1",
	x509.ECDSAWithSHA256: "ecdsa-with-SHA256", x509.ECDSAWithSHA384: "ecdsa-with-SHA384",
	x509.ECDSAWithSHA512: "ecdsa-with-SHA512", x509.PureEd25519: "ED25519",
	x509.SHA256WithRSAPSS: "rsassaPss", x509.SHA384WithRSAPSS: "rsassaPss", x509.SHA512WithRSAPSS: "rsassaPss",
}

func (t *task) certificateInfo(context.Context) (*value.Dict, error) {
	content, err := t.requiredInput("")
	if err != nil {
		return nil, err
	}
	certificate, err := parseCertificate(content)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	validAt := &value.Dict{}
	for name, text := range t.Args.Map("valid_at").All() {
		moment, err := parseTime(value.Str(text), now)
		if err != nil {
			return nil, fmt.Errorf("valid_at.%s: %w", value.Str(name), err)
		}
		validAt.Set(name, !moment.Before(certificate.NotBefore) && !moment.After(certificate.NotAfter))
	}
	result := value.DictOf(
		"signature_algorithm", signatureNames[certificate.SignatureAlgorithm], "version", int64(certificate.Version),
		"serial_number", value.FromBig(certificate.SerialNumber), "fingerprints", fingerprints(certificate.Raw),
		"not_before", asn1Time(certificate.NotBefore), "not_after", asn1Time(certificate.NotAfter),
		"expired", now.After(certificate.NotAfter), "valid_at", validAt,
		"ocsp_uri", first(certificate.OCSPServer), "issuer_uri", first(certificate.IssuingCertificateURL))
	describeName(result, "subject", certificate.RawSubject)
	describeName(result, "issuer", certificate.RawIssuer)
	describeKey(result, certificate.PublicKey, certificate.RawSubjectPublicKeyInfo)
	d := description{result, certificate.Extensions, t.Args.Str("name_encoding") == "unicode"}
	d.usages()
	d.names()
	d.identifiers()
	return result, nil
}

func first(texts []string) value.Value {
	if len(texts) == 0 {
		return nil
	}
	return texts[0]
}

// fingerprints has one for each algorithm of Python's hashlib.
func fingerprints(der []byte) *value.Dict {
	const shakeSize = 32
	all := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(pyhash.Algorithms)) {
		h := pyhash.Algorithms[name]()
		h.Write(der)
		all.Set(name, hexPairs(h.Sum(nil)))
	}
	return extend(all,
		"shake_128", hexPairs(sha3.SumSHAKE128(der, shakeSize)), "shake_256",
		hexPairs(sha3.SumSHAKE256(der, shakeSize)))
}

func number(bigEndian []byte) value.Value { return value.FromBig(new(big.Int).SetBytes(bigEndian)) }

func publicData(key crypto.PublicKey) *value.Dict {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return value.DictOf("size", int64(key.N.BitLen()), "modulus", value.FromBig(key.N), "exponent", int64(key.E))
	case *ecdsa.PublicKey:
		// The point is a byte that says it is not compressed, then x, then y.
		if point, err := key.Bytes(); err == nil {
			middle := 1 + len(point)/2
			return value.DictOf("curve", curveName(key.Curve), "x", number(point[1:middle]), "y",
				number(point[middle:]),
				"exponent_size", int64(key.Params().BitSize))
		}
	}
	return &value.Dict{}
}

func privateData(key privateKey) *value.Dict {
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return value.DictOf(
			"p", value.FromBig(key.Primes[0]), "q", value.FromBig(key.Primes[1]), "exponent", value.FromBig(key.D))
	case *ecdsa.PrivateKey:
		if multiplier, err := key.Bytes(); err == nil {
			return value.DictOf("multiplier", number(multiplier))
		}
	}
	return &value.Dict{}
}

func describeKey(result *value.Dict, key crypto.PublicKey, der []byte) {
	extend(result, "public_key", encodePEM("PUBLIC KEY", der), "public_key_type", keyType(key),
		"public_key_data", publicData(key), "public_key_fingerprints", fingerprints(der))
}

func describeName(result *value.Dict, key string, der []byte) {
	fields, last := decodeSubject(der), &value.Dict{}
	for _, f := range fields {
		last.Set(f.name, f.text)
	}
	extend(result, key, last, key+"_ordered", fieldPairs(fields))
}

// description adds extensions to a result. What is not there is None.
type description struct {
	result *value.Dict
	extensions
	toUnicode bool
}

// set reads an extension into content, and adds what show then says, and whether it is critical.
func (d description) set(key string, oid asn1.ObjectIdentifier, content any, show func() value.Value) {
	found, critical := d.read(oid, content)
	extend(d.result, key, nil, key+"_critical", critical)
	if found {
		d.result.Set(key, show())
	}
}

func (d description) usages() {
	var bits asn1.BitString
	d.set("key_usage", oidKeyUsage, &bits, func() value.Value {
		var names []string
		for bit, spellings := range keyUsages {
			if bits.At(bit) == 1 {
				names = append(names, spellings[0])
			}
		}
		return value.Strings(slices.Sorted(slices.Values(names)))
	})
	var usages []asn1.ObjectIdentifier
	d.set("extended_key_usage", oidExtendedKeyUsage, &usages, func() value.Value {
		var names []string
		for _, oid := range usages {
			names = append(names, extendedKeyUsages.name(oid))
		}
		return value.Strings(slices.Sorted(slices.Values(names)))
	})
	var constraints basicConstraints
	d.set("basic_constraints", oidBasicConstraints, &constraints, func() value.Value {
		list := value.NewList(map[bool]string{false: "CA:FALSE", true: "CA:TRUE"}[constraints.IsCA])
		if constraints.PathLength >= 0 {
			list.Items = append(list.Items, fmt.Sprint("pathlen:", constraints.PathLength))
		}
		return list
	})
	var features []int
	d.set("ocsp_must_staple", oidTLSFeature, &features, func() value.Value {
		return slices.Contains(features, statusRequest)
	})
}

func (d description) names() {
	var names []asn1.RawValue
	d.set("subject_alt_name", oidAltNames, &names, func() value.Value { return d.nameList(names) })
}

func (d description) nameList(names []asn1.RawValue) *value.List {
	list := &value.List{}
	for _, name := range names {
		list.Items = append(list.Items, decodeName(name, d.toUnicode))
	}
	return list
}

func (d description) identifiers() {
	extend(d.result, "subject_key_identifier", nil,
		"authority_key_identifier", nil, "authority_cert_issuer", nil, "authority_cert_serial_number", nil)
	var id []byte
	if found, _ := d.read(oidSubjectKeyID, &id); found {
		d.result.Set("subject_key_identifier", hexPairs(id))
	}
	var authority authorityKeyID
	d.read(oidAuthorityKeyID, &authority)
	if authority.ID != nil {
		d.result.Set("authority_key_identifier", hexPairs(authority.ID))
	}
	if authority.Serial != nil {
		extend(d.result, "authority_cert_issuer", d.nameList(authority.Issuer),
			"authority_cert_serial_number", value.FromBig(authority.Serial))
	}
	byOID := &value.Dict{}
	for _, e := range d.extensions {
		byOID.Set(e.Id.String(), value.DictOf("critical", e.Critical, "value",
			base64.StdEncoding.EncodeToString(e.Value)))
	}
	d.result.Set("extensions_by_oid", byOID)
}

func (d description) nameConstraints() {
	var constraints nameConstraints
	found, critical := d.read(oidNameConstraints, &constraints)
	show := func(subtrees []subtree) value.Value {
		if !found {
			return nil
		}
		var names []asn1.RawValue
		for _, s := range subtrees {
			names = append(names, s.Name)
		}
		return d.nameList(names)
	}
	extend(d.result, "name_constraints_permitted", show(constraints.Permitted),
		"name_constraints_excluded", show(constraints.Excluded), "name_constraints_critical", critical)
}
