package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apimachinery/pkg/util/validation"
)

// API is a kind whose names the API server accepts, which also makes them safe in a path.
type API struct {
	Group, Version, Kind, Singular, Plural string
}

var (
	kindSyntax = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	sibilant   = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	consonantY = regexp.MustCompile(`[^aeiou]y$`)
)

// NewAPI checks the names. An empty plural is made from the kind.
func NewAPI(apiVersion, kind, plural string) (API, error) {
	group, version, ok := strings.Cut(apiVersion, "/")
	if !ok {
		return API{}, fmt.Errorf("--api-version is %q, and must be GROUP/VERSION, such as cache.example.com/v1", apiVersion)
	}
	if !kindSyntax.MatchString(kind) {
		return API{}, fmt.Errorf("--kind is %q, and must be letters and digits that begin with a capital, such as Memcached",
			kind)
	}
	if kind == "List" {
		return API{}, errors.New("--kind is List, which kubectl reads as a list of other objects: choose another name")
	}
	api := API{Group: group, Version: version, Kind: kind, Singular: strings.ToLower(kind)}
	api.Plural = cmp.Or(plural, pluralOf(api.Singular))
	for _, name := range []struct {
		what, text string
		faults     func(string) []string
	}{
		{"group", group, groupFaults},
		{"version", version, validation.IsDNS1035Label},
		{"list kind", api.Singular + "list", validation.IsDNS1035Label},
		{"plural", api.Plural, validation.IsDNS1035Label},
		{"CRD's name", api.Plural + "." + group, validation.IsDNS1123Subdomain},
	} {
		if faults := name.faults(name.text); len(faults) > 0 {
			return API{}, fmt.Errorf("the %s %q is invalid: %s", name.what, name.text, faults[0])
		}
	}
	return api, nil
}

func groupFaults(group string) []string {
	switch {
	case !strings.Contains(group, "."):
		return []string{"it must be a domain with at least one dot, such as cache.example.com"}
	case apihelpers.IsProtectedCommunityGroup(group):
		return []string{"k8s.io and kubernetes.io are reserved for Kubernetes"}
	}
	return validation.IsDNS1123Subdomain(group)
}

func pluralOf(singular string) string {
	switch {
	case sibilant.MatchString(singular):
		return singular + "es"
	case consonantY.MatchString(singular):
		return strings.TrimSuffix(singular, "y") + "ies"
	}
	return singular + "s"
}
