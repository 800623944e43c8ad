package web

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var challengeField = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^\s,]+))`)

// authorize answers the first Basic or Digest challenge, and reports whether there was one.
func authorize(request *http.Request, challenges []string, username, password string) bool {
	for _, challenge := range challenges {
		scheme, fields, _ := strings.Cut(challenge, " ")
		switch strings.ToLower(scheme) {
		case "basic":
			request.SetBasicAuth(username, password)
			return true
		case "digest":
			request.Header.Set("Authorization", digestAnswer(request, fields, username, password))
			return true
		}
	}
	return false
}

// digestAnswer follows RFC 7616 for MD5 and SHA-256 with a qop of auth or none.
func digestAnswer(request *http.Request, challenge, username, password string) string {
	fields := map[string]string{}
	for _, match := range challengeField.FindAllStringSubmatch(challenge, -1) {
		fields[strings.ToLower(match[1])] = match[2] + match[3]
	}
	algorithm := cmp.Or(fields["algorithm"], "MD5")
	digest := func(parts ...string) string {
		data := []byte(strings.Join(parts, ":"))
		if strings.EqualFold(algorithm, "SHA-256") {
			return fmt.Sprintf("%x", sha256.Sum256(data))
		}
		return fmt.Sprintf("%x", md5.Sum(data))
	}
	target := request.URL.RequestURI()
	answer := fmt.Sprintf("Digest username=%q, realm=%q, nonce=%q, uri=%q, algorithm=%s",
		username, fields["realm"], fields["nonce"], target, algorithm)
	if opaque, ok := fields["opaque"]; ok {
		answer += fmt.Sprintf(", opaque=%q", opaque)
	}
	parts := []string{digest(username, fields["realm"], password), fields["nonce"]}
	if fields["qop"] != "" {
		own := rand.Text()
		parts = append(parts, "00000001", own, "auth")
		answer += fmt.Sprintf(", qop=auth, nc=00000001, cnonce=%q", own)
	}
	return answer + fmt.Sprintf(", response=%q", digest(append(parts, digest(request.Method, target))...))
}
