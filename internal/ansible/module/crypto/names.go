package crypto

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// term is an object identifier with the names that OpenSSL has for it.
type term struct{ oid, long, short string }

// vocabulary is a set of terms.
type vocabulary []term

// identifier reads either name of a term, or a dotted number.
func (v vocabulary) identifier(name string) (asn1.ObjectIdentifier, error) {
	dotted := name
	for _, t := range v {
		if name == t.long || name == t.short {
			dotted = t.oid
		}
	}
	var oid asn1.ObjectIdentifier
	for part := range strings.SplitSeq(dotted, ".") {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, module.Failf("Cannot find OID for %q", name)
		}
		oid = append(oid, int(number))
	}
	return oid, nil
}

// name returns the long name of a term, and the dotted number of anything else.
func (v vocabulary) name(oid asn1.ObjectIdentifier) string {
	for _, t := range v {
		if t.oid == oid.String() {
			return t.long
		}
	}
	return oid.String()
}

var subjectFields = vocabulary{
	{"2.5.4.3", "commonName", "CN"}, {"2.5.4.4", "surname", "SN"}, {"2.5.4.5", "serialNumber", "serialNumber"},
	{"2.5.4.6", "countryName", "C"}, {"2.5.4.7", "localityName", "L"}, {"2.5.4.8", "stateOrProvinceName", "ST"},
	{"2.5.4.9", "streetAddress", "street"}, {"2.5.4.10", "organizationName", "O"},
	{"2.5.4.11", "organizationalUnitName", "OU"}, {"2.5.4.12", "title", "title"},
	{"2.5.4.13", "description", "description"}, {"2.5.4.15", "businessCategory", "businessCategory"},
	{"2.5.4.17", "postalCode", "postalCode"}, {"2.5.4.42", "givenName", "GN"}, {"2.5.4.43", "initials", "initials"},
	{"2.5.4.46", "dnQualifier", "dnQualifier"}, {"2.5.4.65", "pseudonym", "pseudonym"},
	{"1.2.840.113549.1.9.1", "emailAddress", "emailAddress"},
	{"0.9.2342.19200300.100.1.1", "userId", "UID"}, {"0.9.2342.19200300.100.1.25", "domainComponent", "DC"},
}

// stringTypes are the fields that RFC 5280 does not allow to be UTF8String.
var stringTypes = map[string]string{
	"countryName": "printable", "serialNumber": "printable", "dnQualifier": "printable",
	"emailAddress": "ia5", "domainComponent": "ia5",
}

// field is a part of a distinguished name.
type field struct{ name, text string }

func encodeSubject(fields []field) ([]byte, error) {
	const longestCommonName = 64
	subject := pkix.RDNSequence{}
	for _, f := range fields {
		oid, err := subjectFields.identifier(f.name)
		if err != nil {
			return nil, err
		}
		name := subjectFields.name(oid)
		if name == "countryName" && len(f.text) != 2 {
			return nil, errors.New("countryName must be a code of two letters")
		}
		if name == "commonName" && len(f.text) > longestCommonName {
			return nil, fmt.Errorf("commonName is longer than %d bytes", longestCommonName)
		}
		stringType, restricted := stringTypes[name]
		if !restricted {
			stringType = "utf8"
		}
		der, err := asn1.MarshalWithParams(f.text, stringType)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		subject = append(subject, pkix.RelativeDistinguishedNameSET{{Type: oid, Value: asn1.RawValue{FullBytes: der}}})
	}
	return asn1.Marshal(subject)
}

// decodeSubject returns the fields under their long names.
func decodeSubject(der []byte) (fields []field) {
	var subject pkix.RDNSequence
	_, _ = asn1.Unmarshal(der, &subject) // It is from encodeSubject, or from something that x509 has parsed.
	for _, part := range slices.Concat(subject...) {
		fields = append(fields, field{subjectFields.name(part.Type), fmt.Sprint(part.Value)})
	}
	return fields
}

func sameSubject(a, b []byte, ordered bool) bool {
	first, second := decodeSubject(a), decodeSubject(b)
	if !ordered {
		byText := func(a, b field) int { return strings.Compare(a.name+"="+a.text, b.name+"="+b.text) }
		slices.SortFunc(first, byText)
		slices.SortFunc(second, byText)
	}
	return slices.Equal(first, second)
}

func fieldPairs(fields []field) *value.List {
	pairs := &value.List{}
	for _, f := range fields {
		pairs.Items = append(pairs.Items, value.NewList(f.name, f.text))
	}
	return pairs
}

// nameTypes are the prefixes of a GeneralName, by its tag in RFC 5280.
var nameTypes = []string{"otherName", "email", "DNS", "x400Address", "dirName", "ediPartyName", "URI", "IP", "RID"}

// tagged returns a value with a context-specific tag.
func tagged(tag int, compound bool, content []byte) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: compound, Bytes: content}
}

// encodeNames reads names such as DNS:example.com.
func encodeNames(names []string) (encoded []asn1.RawValue, err error) {
	for _, name := range names {
		prefix, text, _ := strings.Cut(name, ":")
		var content []byte
		switch prefix {
		case "DNS", "email", "URI":
			text, err = mapHost(prefix, text, toASCII)
			content = []byte(text)
			if err == nil && !isASCII(text) {
				err = errors.New("only its host may have other characters than ASCII")
			}
		case "IP":
			content, err = encodeAddress(text)
		case "RID":
			content, err = encodeRegisteredID(text)
		case "dirName", "otherName":
			err = unsupported("a name of the type %s", prefix)
		default:
			err = errors.New("it must begin with DNS, IP, email, URI or RID, and a colon")
		}
		if err != nil {
			return nil, module.Failf("Cannot parse the name %q: %w", name, err)
		}
		encoded = append(encoded, tagged(slices.Index(nameTypes, prefix), false, content))
	}
	return encoded, nil
}

func encodeAddress(text string) ([]byte, error) {
	if !strings.Contains(text, "/") {
		address, err := netip.ParseAddr(text)
		return address.AsSlice(), err
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return nil, err
	}
	return append(network.Masked().Addr().AsSlice(), net.CIDRMask(network.Bits(), network.Addr().BitLen())...), nil
}

func encodeRegisteredID(text string) ([]byte, error) {
	oid, err := vocabulary{}.identifier(text)
	if err != nil {
		return nil, err
	}
	der, err := asn1.Marshal(oid)
	if err != nil {
		return nil, err
	}
	var raw asn1.RawValue
	_, err = asn1.Unmarshal(der, &raw)
	return raw.Bytes, err
}

// decodeName is the reverse of [encodeNames]. With toUnicode it spells hosts as people do.
func decodeName(name asn1.RawValue, toUnicode bool) string {
	if name.Tag >= len(nameTypes) {
		return "unknown:" + hexPairs(name.Bytes)
	}
	prefix, text := nameTypes[name.Tag], hexPairs(name.Bytes)
	switch prefix {
	case "DNS", "email", "URI":
		text = string(name.Bytes)
		if spelled, err := mapHost(prefix, text, idna.ToUnicode); err == nil && toUnicode {
			text = spelled
		}
	case "IP":
		text = decodeAddress(name.Bytes)
	case "RID":
		var oid asn1.ObjectIdentifier
		if _, err := asn1.UnmarshalWithParams(name.FullBytes, &oid, "tag:8"); err == nil {
			text = oid.String()
		}
	case "dirName":
		var subject pkix.RDNSequence
		if _, err := asn1.Unmarshal(name.Bytes, &subject); err == nil {
			text = subject.String()
		}
	case "otherName":
		var other struct {
			Type  asn1.ObjectIdentifier
			Value asn1.RawValue
		}
		if _, err := asn1.UnmarshalWithParams(name.FullBytes, &other, "tag:0"); err == nil {
			text = other.Type.String() + ";" + hexPairs(other.Value.Bytes)
		}
	}
	return prefix + ":" + text
}

func decodeAddress(data []byte) string {
	if address, ok := netip.AddrFromSlice(data); ok {
		return address.String()
	}
	address, _ := netip.AddrFromSlice(data[:len(data)/2])
	bits, _ := net.IPMask(data[len(data)/2:]).Size()
	return netip.PrefixFrom(address, bits).String()
}

// hostIn matches a name of each type in three parts, of which the second is the host.
var hostIn = map[string]*regexp.Regexp{
	"DNS":   regexp.MustCompile(`(?s)^()(.*)()$`),
	"email": regexp.MustCompile(`(?s)^(.*@)?(.*)()$`),
	"URI":   regexp.MustCompile(`(?s)^([^/]*//(?:[^/]*@)?)([^/:?#]*)(.*)$`),
}

// mapHost converts each label of the host in a name.
func mapHost(prefix, text string, convert func(label string) (string, error)) (_ string, err error) {
	parts := hostIn[prefix].FindStringSubmatch(text)
	if parts == nil {
		return text, nil
	}
	labels := strings.Split(parts[2], ".")
	for i, label := range labels {
		if labels[i], err = convert(label); err != nil {
			return "", err
		}
	}
	return parts[1] + strings.Join(labels, ".") + parts[3], nil
}

// toASCII leaves ASCII as it is, so that a wildcard and an underscore pass.
func toASCII(label string) (string, error) {
	if isASCII(label) {
		return label, nil
	}
	return idna.Lookup.ToASCII(label)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// hexPairs returns bytes as ab:cd:ef.
func hexPairs(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% x", data), " ", ":") }
