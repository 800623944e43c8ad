package crypto

import (
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// The extensions of RFC 5280, and TLS Feature of RFC 7633.
var (
	oidSubjectKeyID     = asn1.ObjectIdentifier{2, 5, 29, 14}
	oidKeyUsage         = asn1.ObjectIdentifier{2, 5, 29, 15}
	oidAltNames         = asn1.ObjectIdentifier{2, 5, 29, 17}
	oidBasicConstraints = asn1.ObjectIdentifier{2, 5, 29, 19}
	oidNameConstraints  = asn1.ObjectIdentifier{2, 5, 29, 30}
	oidCRLPoints        = asn1.ObjectIdentifier{2, 5, 29, 31}
	oidAuthorityKeyID   = asn1.ObjectIdentifier{2, 5, 29, 35}
	oidExtendedKeyUsage = asn1.ObjectIdentifier{2, 5, 29, 37}
	oidTLSFeature       = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 24}
)

// statusRequest is the TLS feature that OCSP Must Staple asks for.
const statusRequest = 5

type basicConstraints struct {
	IsCA       bool `asn1:"optional"`
	PathLength int  `asn1:"optional,default:-1"`
}

type nameConstraints struct {
	Permitted []subtree `asn1:"optional,tag:0"`
	Excluded  []subtree `asn1:"optional,tag:1"`
}

type subtree struct{ Name asn1.RawValue }

type authorityKeyID struct {
	ID     []byte          `asn1:"optional,tag:0"`
	Issuer []asn1.RawValue `asn1:"optional,tag:1"`
	Serial *big.Int        `asn1:"optional,tag:2"`
}

type crlPoint struct {
	Name struct {
		Full []asn1.RawValue `asn1:"optional,tag:0"`
	} `asn1:"optional,tag:0"`
	Reasons asn1.BitString  `asn1:"optional,tag:1"`
	Issuer  []asn1.RawValue `asn1:"optional,tag:2"`
}

// keyUsages are OpenSSL's long and short names, in the order of their bits.
var keyUsages = [][]string{
	{"Digital Signature", "digitalSignature"}, {"Non Repudiation", "nonRepudiation"},
	{"Key Encipherment", "keyEncipherment"}, {"Data Encipherment", "dataEncipherment"},
	{"Key Agreement", "keyAgreement"}, {"Certificate Sign", "keyCertSign"}, {"CRL Sign", "cRLSign"},
	{"Encipher Only", "encipherOnly"}, {"Decipher Only", "decipherOnly"},
}

// crlReasons are in the order of their bits, of which the first is unused.
var crlReasons = [][]string{
	nil, {"key_compromise"}, {"ca_compromise"}, {"affiliation_changed"}, {"superseded"},
	{"cessation_of_operation"}, {"certificate_hold"}, {"privilege_withdrawn"}, {"aa_compromise"},
}

var extendedKeyUsages = vocabulary{
	{"1.3.6.1.5.5.7.3.1", "TLS Web Server Authentication", "serverAuth"},
	{"1.3.6.1.5.5.7.3.2", "TLS Web Client Authentication", "clientAuth"},
	{"1.3.6.1.5.5.7.3.3", "Code Signing", "codeSigning"},
	{"1.3.6.1.5.5.7.3.4", "E-mail Protection", "emailProtection"},
	{"1.3.6.1.5.5.7.3.8", "Time Stamping", "timeStamping"},
	{"1.3.6.1.5.5.7.3.9", "OCSP Signing", "OCSPSigning"},
	{"2.5.29.37.0", "Any Extended Key Usage", "anyExtendedKeyUsage"},
}

// extensions are those of a request or a certificate.
type extensions []pkix.Extension

// add appends an extension whose content asn1 can marshal.
func (e *extensions) add(oid asn1.ObjectIdentifier, critical bool, content any) error {
	der, err := asn1.Marshal(content)
	*e = append(*e, pkix.Extension{Id: oid, Critical: critical, Value: der})
	return err
}

// read unmarshals an extension into content, and reports whether it is there and well formed.
func (e extensions) read(oid asn1.ObjectIdentifier, content any) (found, critical bool) {
	for _, extension := range e {
		if extension.Id.Equal(oid) {
			_, err := asn1.Unmarshal(extension.Value, content)
			return err == nil, extension.Critical
		}
	}
	return false, false
}

func (e extensions) without(oid asn1.ObjectIdentifier) extensions {
	return slices.DeleteFunc(slices.Clone(e), func(extension pkix.Extension) bool { return extension.Id.Equal(oid) })
}

// equal ignores the order of the extensions, and of the names and usages in them.
func (e extensions) equal(other extensions) bool {
	return slices.Equal(e.canonical(), other.canonical())
}

func (e extensions) canonical() (all []string) {
	for _, extension := range e {
		parts := []string{string(extension.Value)}
		var items []asn1.RawValue
		var constraints nameConstraints
		isList := extension.Id.Equal(oidAltNames) || extension.Id.Equal(oidExtendedKeyUsage)
		if _, err := asn1.Unmarshal(extension.Value, &items); err == nil && isList {
			parts = nil
			for _, item := range items {
				parts = append(parts, string(item.FullBytes))
			}
		} else if found, _ := (extensions{extension}).read(oidNameConstraints, &constraints); found {
			parts = nil
			for _, s := range constraints.Permitted {
				parts = append(parts, "+"+string(s.Name.FullBytes))
			}
			for _, s := range constraints.Excluded {
				parts = append(parts, "-"+string(s.Name.FullBytes))
			}
		}
		slices.Sort(parts)
		all = append(all, fmt.Sprintf("%v %v %q", extension.Id, extension.Critical, parts))
	}
	slices.Sort(all)
	return all
}

// keyID is the identifier of a key by the first method of RFC 5280, as OpenSSL computes it.
func keyID(key crypto.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, err = asn1.Unmarshal(der, &info)
	sum := sha1.Sum(info.Key.Bytes)
	return sum[:], err
}

// requested builds the extensions that the arguments of a signing request ask for.
type requested struct {
	extensions
	args     module.Args
	altNames []string
	key      crypto.PublicKey
}

func (r *requested) build() error {
	return errors.Join(
		r.addAltNames(), r.addKeyUsage(), r.addExtendedKeyUsage(), r.addBasicConstraints(), r.addMustStaple(),
		r.addNameConstraints(), r.addSubjectKeyID(), r.addAuthorityKeyID(), r.addCRLPoints())
}

func (r *requested) addAltNames() error {
	names, err := encodeNames(r.altNames)
	if err != nil || names == nil {
		return err
	}
	return r.add(oidAltNames, r.args.Bool("subject_alt_name_critical"), names)
}

// namedBits returns the bits that the names stand for, without the zeros at the end, as DER wants.
func namedBits(what string, table [][]string, names []string) (bits asn1.BitString, err error) {
	for _, name := range names {
		bit := slices.IndexFunc(table, func(spellings []string) bool { return slices.Contains(spellings, name) })
		if bit < 0 {
			return bits, module.Failf("Unknown %s %q", what, name)
		}
		for len(bits.Bytes) <= bit/8 {
			bits.Bytes = append(bits.Bytes, 0)
		}
		bits.Bytes[bit/8] |= 0x80 >> (bit % 8)
		bits.BitLength = max(bits.BitLength, bit+1)
	}
	return bits, nil
}

func (r *requested) addKeyUsage() error {
	bits, err := namedBits("key usage", keyUsages, texts(r.args, "key_usage"))
	if err != nil || bits.BitLength == 0 {
		return err
	}
	return r.add(oidKeyUsage, r.args.Bool("key_usage_critical"), bits)
}

func (r *requested) addExtendedKeyUsage() error {
	var usages []asn1.ObjectIdentifier
	for _, name := range texts(r.args, "extended_key_usage") {
		oid, err := extendedKeyUsages.identifier(name)
		if err != nil {
			return err
		}
		usages = append(usages, oid)
	}
	if usages == nil {
		return nil
	}
	return r.add(oidExtendedKeyUsage, r.args.Bool("extended_key_usage_critical"), usages)
}

func (r *requested) addBasicConstraints() error {
	given := texts(r.args, "basic_constraints")
	if given == nil {
		return nil
	}
	constraints := basicConstraints{PathLength: -1}
	for _, text := range given {
		number, isLength := strings.CutPrefix(text, "pathlen:")
		length, err := strconv.Atoi(number)
		switch {
		case text == "CA:TRUE" || text == "CA:FALSE":
			constraints.IsCA = text == "CA:TRUE"
		case isLength && err == nil && length >= 0:
			constraints.PathLength = length
		default:
			return module.Failf("Unknown basic constraint %q: write CA:TRUE, CA:FALSE or pathlen:NUMBER", text)
		}
	}
	if constraints.PathLength >= 0 && !constraints.IsCA {
		return errors.New("basic_constraints has pathlen, which needs CA:TRUE")
	}
	return r.add(oidBasicConstraints, r.args.Bool("basic_constraints_critical"), constraints)
}

func (r *requested) addMustStaple() error {
	if !r.args.Bool("ocsp_must_staple") {
		return nil
	}
	return r.add(oidTLSFeature, r.args.Bool("ocsp_must_staple_critical"), []int{statusRequest})
}

func (r *requested) addNameConstraints() error {
	var subtrees [2][]subtree
	for i, argument := range []string{"name_constraints_permitted", "name_constraints_excluded"} {
		names, err := encodeNames(texts(r.args, argument))
		if err != nil {
			return err
		}
		for _, name := range names {
			subtrees[i] = append(subtrees[i], subtree{name})
		}
	}
	if subtrees[0] == nil && subtrees[1] == nil {
		return nil
	}
	return r.add(oidNameConstraints, r.args.Bool("name_constraints_critical"),
		nameConstraints{subtrees[0], subtrees[1]})
}

// identifier reads an argument such as 00:11:22. It is nil if the argument is missing.
func (r *requested) identifier(argument string) ([]byte, error) {
	if !r.args.Has(argument) {
		return nil, nil
	}
	id, err := hex.DecodeString(strings.ReplaceAll(r.args.Str(argument), ":", ""))
	if err != nil {
		return nil, module.Failf("Cannot parse %s: %w", argument, err)
	}
	return id, nil
}

func (r *requested) addSubjectKeyID() error {
	id, err := r.identifier("subject_key_identifier")
	if r.args.Bool("create_subject_key_identifier") {
		if r.args.Has("subject_key_identifier") {
			return errors.New("subject_key_identifier cannot be specified if create_subject_key_identifier is true")
		}
		id, err = keyID(r.key)
	}
	if err != nil || id == nil {
		return err
	}
	return r.add(oidSubjectKeyID, false, id)
}

func (r *requested) addAuthorityKeyID() (err error) {
	var authority authorityKeyID
	if r.args.Has("authority_cert_issuer") != r.args.Has("authority_cert_serial_number") {
		return errors.New("parameters are required together: authority_cert_issuer, authority_cert_serial_number")
	}
	if authority.ID, err = r.identifier("authority_key_identifier"); err != nil {
		return err
	}
	if authority.Issuer, err = encodeNames(texts(r.args, "authority_cert_issuer")); err != nil {
		return err
	}
	if authority.Issuer != nil {
		// A serial number has up to 20 bytes, which is more than an Int argument holds.
		var ok bool
		if authority.Serial, ok = new(big.Int).SetString(r.args.Str("authority_cert_serial_number"), 10); !ok {
			return errors.New("authority_cert_serial_number must be a whole number")
		}
	} else if authority.ID == nil {
		return nil
	}
	return r.add(oidAuthorityKeyID, false, authority)
}

var crlPointParams = []module.Param{
	{Name: "full_name", Type: module.List}, {Name: "relative_name", Type: module.List},
	{Name: "crl_issuer", Type: module.List}, {Name: "reasons", Type: module.List, Choices: slices.Concat(crlReasons...)},
}

func (r *requested) addCRLPoints() error {
	var points []crlPoint
	for _, item := range r.args.List("crl_distribution_points") {
		args := module.Args{Dict: item.(*value.Dict)}
		if args.Has("relative_name") {
			return unsupported("relative_name in crl_distribution_points")
		}
		var point crlPoint
		var errs [3]error
		point.Name.Full, errs[0] = encodeNames(texts(args, "full_name"))
		point.Issuer, errs[1] = encodeNames(texts(args, "crl_issuer"))
		point.Reasons, errs[2] = namedBits("reason", crlReasons, texts(args, "reasons"))
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		if point.Name.Full == nil && point.Issuer == nil {
			return errors.New("each of crl_distribution_points needs full_name or crl_issuer")
		}
		points = append(points, point)
	}
	if points == nil {
		return nil
	}
	return r.add(oidCRLPoints, false, points)
}
