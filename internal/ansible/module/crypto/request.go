package crypto

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// subjectParams are in the order that their fields have in a subject. The first alias is the field's name.
var subjectParams = []module.Param{
	{Name: "country_name", Aliases: []string{"C", "countryName"}, Type: module.Str},
	{Name: "state_or_province_name", Aliases: []string{"ST", "stateOrProvinceName"}, Type: module.Str},
	{Name: "locality_name", Aliases: []string{"L", "localityName"}, Type: module.Str},
	{Name: "organization_name", Aliases: []string{"O", "organizationName"}, Type: module.Str},
	{Name: "organizational_unit_name", Aliases: []string{"OU", "organizationalUnitName"}, Type: module.Str},
	{Name: "common_name", Aliases: []string{"CN", "commonName"}, Type: module.Str},
	{Name: "email_address", Aliases: []string{"emailAddress", "E"}, Type: module.Str},
}

var requestParams = slices.Concat(
	subjectParams,
	extensionParams("subject_alt_name", module.List, "subjectAltName"),
	extensionParams("key_usage", module.List, "keyUsage"),
	extensionParams("extended_key_usage", module.List, "extKeyUsage", "extendedKeyUsage"),
	extensionParams("basic_constraints", module.List, "basicConstraints"),
	extensionParams("ocsp_must_staple", module.Bool, "ocspMustStaple"),
	[]module.Param{
		{Name: "subject", Type: module.Dict},
		{Name: "subject_ordered", Type: module.List, Elements: module.Dict},
		{Name: "use_common_name_for_san", Aliases: []string{"useCommonNameForSAN"}, Type: module.Bool, Default: true},
		{Name: "name_constraints_permitted", Type: module.List},
		{Name: "name_constraints_excluded", Type: module.List},
		{Name: "name_constraints_critical", Type: module.Bool},
		{Name: "create_subject_key_identifier", Type: module.Bool},
		{Name: "subject_key_identifier", Type: module.Str},
		{Name: "authority_key_identifier", Type: module.Str},
		{Name: "authority_cert_issuer", Type: module.List},
		{Name: "authority_cert_serial_number", Type: module.Str},
		{Name: "crl_distribution_points", Type: module.List, Elements: module.Dict, Options: crlPointParams},
		{Name: "digest", Type: module.Str, Default: "sha256", Supported: signingDigests},
		{Name: "version", Type: module.Int, Choices: []string{"1"}},
	})

// extensionParams returns the argument for an extension, and the one that makes it critical.
func extensionParams(name string, of module.Type, aliases ...string) []module.Param {
	critical := module.Param{Name: name + "_critical", Type: module.Bool}
	for _, alias := range aliases {
		critical.Aliases = append(critical.Aliases, alias+"_critical")
	}
	return []module.Param{{Name: name, Aliases: aliases, Type: of}, critical}
}

func (t *task) ensureRequest(_ context.Context, existing string) (made, error) {
	key, err := t.key("privatekey_")
	if err != nil {
		return made{}, err
	}
	fields, err := t.subject()
	if err != nil {
		return made{}, err
	}
	wanted := requested{args: t.Args, altNames: t.altNames(fields), key: key.Public()}
	if err := wanted.build(); err != nil {
		return made{}, err
	}
	template := &x509.CertificateRequest{ExtraExtensions: wanted.extensions}
	if template.RawSubject, err = encodeSubject(fields); err != nil {
		return made{}, err
	}
	if template.SignatureAlgorithm, err = t.signatureAlgorithm(key, "digest"); err != nil {
		return made{}, err
	}
	m := made{content: existing, result: t.requestResult(fields, wanted.altNames)}
	old, err := parseRequest(existing)
	if err == nil && !t.Args.Bool("force") && sameKey(key.Public(), old.PublicKey) && old.CheckSignature() == nil &&
		sameSubject(template.RawSubject, old.RawSubject, t.Args.Has("subject_ordered")) &&
		wanted.equal(old.Extensions) {
		return m, nil
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	m.content, m.changed = encodePEM("CERTIFICATE REQUEST", der), true
	return m, err
}

// subject returns the fields under the names that the task gave them.
func (t *task) subject() (fields []field, err error) {
	for _, param := range subjectParams {
		if t.Args.Str(param.Name) != "" {
			fields = append(fields, field{param.Aliases[0], t.Args.Str(param.Name)})
		}
	}
	if t.Args.Has("subject_ordered") && (fields != nil || t.Args.Has("subject")) {
		return nil, errors.New("subject_ordered cannot be combined with any other subject field")
	}
	entries := slices.Clone(t.Args.Map("subject").Entries())
	for _, item := range t.Args.List("subject_ordered") {
		pair, _ := item.(*value.Dict)
		if pair.Len() != 1 {
			return nil, errors.New("each of subject_ordered must be a dictionary with exactly one key")
		}
		entries = append(entries, pair.Entries()...)
	}
	for _, entry := range entries {
		items, isList := value.Items(entry.Value)
		if !isList {
			items = []value.Value{entry.Value}
		}
		for _, item := range items {
			text, _ := value.AsString(item)
			if text == "" {
				return nil, fmt.Errorf("the subject's %s must be a string that is not empty", value.Str(entry.Key))
			}
			fields = append(fields, field{value.Str(entry.Key), text})
		}
	}
	return fields, nil
}

func (t *task) altNames(subject []field) []string {
	names := texts(t.Args, "subject_alt_name")
	common := slices.IndexFunc(subject, func(f field) bool { return f.name == "CN" || f.name == "commonName" })
	if names == nil && common >= 0 && t.Args.Bool("use_common_name_for_san") {
		return []string{"DNS:" + subject[common].text}
	}
	return names
}

func (t *task) requestResult(subject []field, altNames []string) *value.Dict {
	result := value.DictOf(
		"privatekey", t.Args.Value("privatekey_path"), "subject", fieldPairs(subject), "subjectAltName", nil,
		"keyUsage", t.Args.Value("key_usage"), "extendedKeyUsage", t.Args.Value("extended_key_usage"),
		"basicConstraints", t.Args.Value("basic_constraints"), "ocspMustStaple", t.Args.Bool("ocsp_must_staple"))
	if altNames != nil {
		result.Set("subjectAltName", value.Strings(altNames))
	}
	for _, name := range []string{"name_constraints_permitted", "name_constraints_excluded"} {
		result.Set(name, cmp.Or(t.Args.Value(name), value.Value(value.NewList())))
	}
	return result
}

func parseRequest(content string) (*x509.CertificateRequest, error) {
	block := findPEM(content, "CERTIFICATE REQUEST")
	if block == nil {
		return nil, errors.New("it is not a certificate signing request in PEM")
	}
	return x509.ParseCertificateRequest(block.Bytes)
}
