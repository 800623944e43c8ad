package play

import (
	"os"
	"path/filepath"
	"testing"
)

func TestForceHandlers(t *testing.T) {
	const tasks = `
  gather_facts: false
  tasks: [{debug: , changed_when: true, notify: h}, {fail: }]
  handlers: [{name: h, set_fact: {ran: true}}]
`
	for name, c := range map[string]struct {
		keyword, setting string
		runs             bool
	}{
		"by default":         {},
		"by the play":        {keyword: "true", runs: true},
		"by ansible.cfg":     {setting: "True", runs: true},
		"the play overrules": {keyword: "false", setting: "True"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for file, text := range map[string]string{
				"site.yml":    "- hosts: localhost\n  force_handlers: " + c.keyword + tasks,
				"ansible.cfg": "[defaults]\nforce_handlers = " + c.setting,
			} {
				if err := os.WriteFile(filepath.Join(root, file), []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("ANSIBLE_CONFIG", root)
			settings, err := LoadSettings(root)
			if err != nil {
				t.Fatal(err)
			}
			result := NewEngine(settings, Plugins{}).Playbook("site.yml").Run(t.Context(), Options{})
			ran := result.Facts.Dig("ran") == true
			if ran != c.runs || !result.Failed() {
				t.Errorf("the handler ran: %t, want %t; failures: %v", ran, c.runs, result.Failures)
			}
		})
	}
}
