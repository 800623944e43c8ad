package spell

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"replicas", "reconcilePeriod", "role", "rule", "x"}
	for name, want := range map[string]string{
		"replcias":         "replicas",
		"reconcile_period": "reconcilePeriod",
		"REPLICAS":         "replicas",
		"rale":             "role",
		"y":                "",
		"unrelated":        "",
	} {
		if got := Nearest(name, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
