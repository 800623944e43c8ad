package crypto

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var certificateParams = slices.Concat(signerParams, providerParams("selfsigned"), providerParams("ownca"),
	[]module.Param{
		{Name: "provider", Type: module.Str, Choices: []string{"acme", "ownca", "selfsigned"},
			Supported: []string{"ownca", "selfsigned"}},
		{Name: "csr_path", Type: module.Path},
		{Name: "csr_content", Type: module.Str},
		{Name: "ignore_timestamps", Type: module.Bool, Default: true},
		{Name: "ownca_path", Type: module.Path},
		{Name: "ownca_content", Type: module.Str},
		{Name: "ownca_privatekey_path", Type: module.Path},
		{Name: "ownca_privatekey_content", Type: module.Str, Secret: true},
		{Name: "ownca_privatekey_passphrase", Type: module.Str, Secret: true},
		{Name: "ownca_create_authority_key_identifier", Type: module.Bool, Default: true},
	})

// acmeParams are taken so that it is the provider that is refused.
var acmeParams = []module.Param{
	{Name: "acme_accountkey_path"}, {Name: "acme_challenge_path"}, {Name: "acme_directory"},
	{Name: "acme_chain", Type: module.Bool},
}

func providerParams(provider string) []module.Param {
	return []module.Param{
		{Name: provider + "_digest", Type: module.Str, Default: "sha256", Supported: signingDigests},
		{Name: provider + "_not_before", Aliases: []string{provider + "_notBefore"}, Type: module.Str, Default: "+0s"},
		{Name: provider + "_not_after", Aliases: []string{provider + "_notAfter"}, Type: module.Str, Default: "+3650d"},
		{Name: provider + "_version", Type: module.Int, Choices: []string{"3"}},
		{
			Name: provider + "_create_subject_key_identifier", Type: module.Str, Default: "create_if_not_provided",
			Choices: []string{"create_if_not_provided", "always_create", "never_create"},
		},
	}
}

// signing is a certificate that is ready to be signed.
type signing struct {
	template  *x509.Certificate
	publicKey crypto.PublicKey
	// issuer has only a name and a key, so that x509 adds no extension of its own.
	issuer    *x509.Certificate
	issuerKey privateKey
	// fromRequest is false for a self-signed certificate that has only a key to go by.
	fromRequest bool
}

func (t *task) ensureCertificate(_ context.Context, existing string) (made, error) {
	provider := t.Args.Str("provider")
	var s *signing
	var err error
	switch provider {
	case "selfsigned":
		s, err = t.selfSigned()
	case "ownca":
		s, err = t.signedByCA()
	case "":
		err = errors.New("missing required arguments: provider")
	default:
		err = unsupported("provider: %s", provider)
	}
	if err != nil {
		return made{}, err
	}
	m := made{content: existing}
	certificate, err := parseCertificate(existing)
	if err != nil || t.Args.Bool("force") || !s.fits(certificate, t.Args.Bool("ignore_timestamps")) {
		if certificate, err = s.sign(); err != nil {
			return made{}, err
		}
		m.content, m.changed = encodePEM("CERTIFICATE", certificate.Raw), true
	}
	m.result = value.DictOf("privatekey", t.Args.Value("privatekey_path"), "csr", t.Args.Value("csr_path"),
		"notBefore", asn1Time(certificate.NotBefore), "notAfter", asn1Time(certificate.NotAfter),
		"serial_number", value.FromBig(certificate.SerialNumber))
	if provider == "ownca" {
		extend(m.result, "ca_cert", t.Args.Value("ownca_path"), "ca_privatekey", t.Args.Value("ownca_privatekey_path"))
	}
	return m, nil
}

func (t *task) selfSigned() (*signing, error) {
	key, err := t.key("privatekey_")
	if err != nil {
		return nil, err
	}
	content, fromRequest, err := t.input("csr_")
	if err != nil {
		return nil, err
	}
	request := &x509.CertificateRequest{}
	if fromRequest {
		request, err = verifiedRequest(content)
	} else {
		request.RawSubject, err = encodeSubject(nil)
	}
	if err != nil {
		return nil, err
	}
	s := &signing{
		publicKey: key.Public(), issuerKey: key, fromRequest: fromRequest,
		issuer: &x509.Certificate{RawSubject: request.RawSubject, PublicKey: key.Public()},
	}
	return s, t.fillTemplate(s, "selfsigned", request)
}

func (t *task) signedByCA() (*signing, error) {
	content, err := t.requiredInput("csr_")
	if err != nil {
		return nil, err
	}
	request, err := verifiedRequest(content)
	if err != nil {
		return nil, err
	}
	if content, err = t.requiredInput("ownca_"); err != nil {
		return nil, err
	}
	authority, err := parseCertificate(content)
	if err != nil {
		return nil, fmt.Errorf("the CA certificate: %w", err)
	}
	key, err := t.key("ownca_privatekey_")
	if err != nil {
		return nil, err
	}
	if !sameKey(key.Public(), authority.PublicKey) {
		return nil, module.Failf("The CA private key does not belong to the CA certificate")
	}
	s := &signing{
		publicKey: request.PublicKey, issuerKey: key, fromRequest: true,
		issuer: &x509.Certificate{RawSubject: authority.RawSubject, PublicKey: authority.PublicKey},
	}
	if err := t.fillTemplate(s, "ownca", request); err != nil || !t.Args.Bool("ownca_create_authority_key_identifier") {
		return s, err
	}
	id := authority.SubjectKeyId
	if id == nil {
		if id, err = keyID(authority.PublicKey); err != nil {
			return nil, err
		}
	}
	all := extensions(s.template.ExtraExtensions).without(oidAuthorityKeyID)
	err = all.add(oidAuthorityKeyID, false, authorityKeyID{ID: id})
	s.template.ExtraExtensions = all
	return s, err
}

func verifiedRequest(content string) (*x509.CertificateRequest, error) {
	request, err := parseRequest(content)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return nil, fmt.Errorf("the certificate signing request: %w", err)
	}
	return request, nil
}

// fillTemplate takes the subject and the extensions from a request, and the rest from a provider's arguments.
func (t *task) fillTemplate(s *signing, provider string, request *x509.CertificateRequest) (err error) {
	s.template = &x509.Certificate{RawSubject: request.RawSubject}
	now := time.Now()
	if s.template.NotBefore, err = parseTime(t.Args.Str(provider+"_not_before"), now); err != nil {
		return fmt.Errorf("%s_not_before: %w", provider, err)
	}
	if s.template.NotAfter, err = parseTime(t.Args.Str(provider+"_not_after"), now); err != nil {
		return fmt.Errorf("%s_not_after: %w", provider, err)
	}
	if s.template.NotAfter.Before(s.template.NotBefore) {
		return fmt.Errorf("%s_not_after is before %[1]s_not_before", provider)
	}
	if s.template.SignatureAlgorithm, err = t.signatureAlgorithm(s.issuerKey, provider+"_digest"); err != nil {
		return err
	}
	all := extensions(slices.Clone(request.Extensions))
	provided, _ := all.read(oidSubjectKeyID, new([]byte))
	policy := t.Args.Str(provider + "_create_subject_key_identifier")
	if policy == "always_create" || policy == "create_if_not_provided" && !provided {
		id, err := keyID(s.publicKey)
		all = all.without(oidSubjectKeyID)
		if err := errors.Join(err, all.add(oidSubjectKeyID, false, id)); err != nil {
			return err
		}
	}
	s.template.ExtraExtensions = all
	return nil
}

// fits reports whether signing would give a certificate to the same effect as one that exists.
func (s *signing) fits(old *x509.Certificate, ignoreTimes bool) bool {
	if !sameKey(s.publicKey, old.PublicKey) ||
		s.issuer.CheckSignature(old.SignatureAlgorithm, old.RawTBSCertificate, old.Signature) != nil {
		return false
	}
	if !ignoreTimes && (!old.NotBefore.Equal(s.template.NotBefore) || !old.NotAfter.Equal(s.template.NotAfter)) {
		return false
	}
	if !s.fromRequest {
		return true
	}
	wanted, present := extensions(s.template.ExtraExtensions), extensions(old.Extensions)
	// An identifier that is not asked for is no reason to sign again.
	for _, oid := range []asn1.ObjectIdentifier{oidSubjectKeyID, oidAuthorityKeyID} {
		if len(wanted.without(oid)) == len(wanted) {
			present = present.without(oid)
		}
	}
	return sameSubject(s.template.RawSubject, old.RawSubject, true) &&
		sameSubject(s.issuer.RawSubject, old.RawIssuer, true) && wanted.equal(present)
}

// sign leaves the serial number to x509, which makes a random one.
func (s *signing) sign() (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, s.template, s.issuer, s.publicKey, s.issuerKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// parseCertificate reads PEM or DER.
func parseCertificate(content string) (*x509.Certificate, error) {
	block := findPEM(content, "CERTIFICATE")
	if block == nil {
		return x509.ParseCertificate([]byte(content))
	}
	return x509.ParseCertificate(block.Bytes)
}

var relativeTime = regexp.MustCompile(`(?i)^([-+])(?:(\d{1,6})w)?(?:(\d{1,7})d)?(?:(\d{1,8})h)?(?:(\d{1,10})m)?` +
	`(?:(\d{1,12})s?)?$`)

// parseTime reads a time such as 20300101000000Z, or a distance from now such as +32w1d2h.
func parseTime(text string, now time.Time) (time.Time, error) {
	parts := relativeTime.FindStringSubmatch(text)
	if parts != nil && len(text) > 1 {
		seconds := now.Unix()
		for i, unit := range []int64{7 * 24 * 3600, 24 * 3600, 3600, 60, 1} {
			count, _ := strconv.ParseInt(parts[1]+parts[i+2], 10, 64) // A unit that is left out gives 0.
			seconds += count * unit
		}
		return time.Unix(seconds, 0).UTC(), nil
	}
	for _, layout := range []string{"20060102150405Z0700", "200601021504Z0700"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as +30d or 20300101000000Z", text)
}

func asn1Time(moment time.Time) string { return moment.UTC().Format("20060102150405Z") }
