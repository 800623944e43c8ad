package filter_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
)

// What Ansible itself answers is in the conformance suite. These are the rest: limits, resources' text, and ipaddr.

// evaluate runs an expression as a task would, and returns the result's repr or the error.
func evaluate(t *testing.T, expression string, vars *value.Dict) string {
	root := t.TempDir()
	playbook := "- hosts: localhost\n  gather_facts: false\n  tasks:\n  - set_fact:\n      result: |-\n        {{ [" +
		expression + "] }}\n"
	if err := os.WriteFile(filepath.Join(root, "playbook.yml"), []byte(playbook), 0o600); err != nil {
		t.Fatal(err)
	}
	plan := play.NewEngine(play.Settings{Root: root}, core.Plugins()).Playbook("playbook.yml")
	result := plan.Run(t.Context(), play.Options{ExtraVars: vars})
	if result.Failed() {
		return result.Failures[0].Error()
	}
	return value.Repr(result.Facts.Dig("result"))
}

func TestLimits(t *testing.T) {
	for _, expression := range []string{
		"range(20) | permutations", "range(60) | combinations(30)", "[0, 1] | product(repeat=40)",
		"[0] | product(repeat=10**12)",
		"'a' | comment(prefix_count=10**12)", "[1] | to_json(indent=10**9)",
		"('a' * 10**5) | regex_replace('a', 'b' * 10**4)",
		"q('sequence', 'end=10000000000')", "lookup('password', '/dev/null length=10000000000')",
	} {
		got := evaluate(t, expression, nil)
		if !strings.Contains(got, "over the limit") {
			t.Errorf("%s gave %.200s", expression, got)
		}
	}
	got := evaluate(t, "[1] | json_query('[@, @] | ' * 60 ~ '@')", nil)
	if !strings.Contains(got, "more than") {
		t.Errorf("a query that doubles its data gave %.200s", got)
	}
}

func TestResourceTextStaysInItsQuotes(t *testing.T) {
	const note = `a", "evil": "{{ 1 }}` + "\n---\n"
	vars := value.DictOf("note", value.FromField(note, "spec.note"))
	want := value.Repr(value.NewList(value.DictOf("n", note)))
	for _, expression := range []string{
		`('{"n": "' ~ note ~ '"}') | from_yaml`, `('{"n": "' ~ note ~ '"}') | from_json`,
		`('{"n": "' ~ note | lower ~ '"}') | from_yaml`, `('{"n": "' ~ note | lower ~ '"}') | from_json`,
		`('{"n": ' ~ note | to_json ~ '}') | from_yaml`, `('{"n": ' ~ note | to_json ~ '}') | from_json`,
		`{'n': note} | to_yaml | from_yaml`, `('n: "%s"' % (('"%s"' % note) | from_yaml)) | from_yaml`,
	} {
		got := evaluate(t, expression, vars)
		if got != want {
			t.Errorf("%s gave %s", expression, got)
		}
	}
}

func TestAddresses(t *testing.T) {
	for expression, want := range map[string]string{
		"['192.0.2.1', 'host', '::1', '192.0.2.0/24', '', 1.5] | ipaddr":     "['192.0.2.1', '::1', '192.0.2.0/24']",
		"['192.0.2.1', '::1'] | ipv4, '192.0.2.1' | ansible.utils.ipv6":      "['192.0.2.1'], False",
		"'192.0.2.9/24' | ipaddr('address'), '192.0.2.9/24' | ipaddr('net')": "'192.0.2.9', None",
		"'192.0.2.9/255.255.255.128' | ipaddr('subnet')":                     "'192.0.2.0/25'",
		"'192.0.2.0/24' | ipaddr('netmask'), '192.0.2.0/24' | ipaddr(-1)":    "'255.255.255.0', '192.0.2.255/24'",
		"['192.0.2.1', '10.0.0.1'] | ipaddr('10.0.0.0/8')":                   "['10.0.0.1']",
		"'10.0.0.0/8' | nthhost(305), '10.0.0.255' | ipmath(1)":              "'10.0.1.49', '10.0.1.0'",
		"['::1', 'host', 'fe80::/10'] | ipwrap":                              "['[::1]', 'host', '[fe80::]/10']",
	} {
		got := evaluate(t, expression, nil)
		if got != "["+want+"]" {
			t.Errorf("%s gave %s, want %s", expression, got, want)
		}
	}
}
