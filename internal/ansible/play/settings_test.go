package play

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsThatCannotBeFollowedAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[defaults]\n\nerror_on_undefined_vars = no": "ansible.cfg:3: the Ansible setting error_on_undefined_vars=no",
		"[defaults]\nplaybook_vars_root: all":        "playbook_vars_root=all is not supported",
		"[jinja2]\ndont_type_filters = string":       "dont_type_filters=string is not supported",
		"[defaults]\ntask_timeout = soon":            "must be a whole number",
		"gathering = smart":                          "ansible.cfg:1: expected a [section]",

		"\ufeff[defaults]\r\nerror_on_undefined_vars = True ; as ever\r\nforks = 50\r\n": "",
	} {
		root := t.TempDir()
		t.Setenv("ANSIBLE_CONFIG", root)
		if err := os.WriteFile(filepath.Join(root, "ansible.cfg"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := LoadSettings(root)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestShortNameTellsOfItsCollection(t *testing.T) {
	for name, want := range map[string]string{
		"helm": "kubernetes.core", "k8s_auth": "community.okd", "postgresql_db": "community.postgresql",
	} {
		err := &UnknownError{Kind: "module", Name: name, known: func() []string { return nil }}
		if !strings.Contains(err.Error(), "collection "+want) {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
}
