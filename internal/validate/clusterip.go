package validate

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// clusterIPs lists the addresses that one request asks for. Each is sent as a
// stand-in from the embedded server's range, since the user's range is unknown.
// Giving the server more ranges would not do: a dry run consults one at random.
type clusterIPs []string

func standInIP(index int) string { return "10.96.255." + strconv.Itoa(100+index) }

func (c *clusterIPs) disguise(object *unstructured.Unstructured) {
	const most = 100 // A Service with more than two is refused anyway.
	replaceClusterIPs(object, func(text string) string {
		if address, err := netip.ParseAddr(text); err != nil || !address.Is4() || len(*c) == most {
			return text
		}
		if !slices.Contains(*c, text) {
			*c = append(*c, text)
		}
		return standInIP(slices.Index(*c, text))
	})
}

// reveal puts the user's addresses back into a text from the server.
func (c *clusterIPs) reveal(text string) string {
	var pairs []string
	for i, address := range *c {
		pairs = append(pairs, standInIP(i), address)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func replaceClusterIPs(object *unstructured.Unstructured, replace func(string) string) {
	spec, _ := object.Object["spec"].(map[string]any)
	if object.GetKind() != "Service" {
		return
	}
	if address, ok := spec["clusterIP"].(string); ok {
		spec["clusterIP"] = replace(address)
	}
	addresses, _ := spec["clusterIPs"].([]any)
	for i, item := range addresses {
		if address, ok := item.(string); ok {
			addresses[i] = replace(address)
		}
	}
}
