package builtin_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/vault"
)

func TestWhatVaultDecryptsIsSecret(t *testing.T) {
	encrypted, err := vault.Encrypt("k,sesame\n", "pw", vault.DefaultID, []byte("salt"))
	dir := t.TempDir()
	err = errors.Join(err, os.Mkdir(filepath.Join(dir, "parts"), 0o755))
	for name, text := range map[string]string{
		"pw": "pw", "parts/1": "head", "parts/2": encrypted, "out": "k,earlier\n",
		"outer.j2": "{% include 'parts/2' %}",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	keyring := vault.Keyring{Identities: []vault.Identity{{ID: vault.DefaultID, File: filepath.Join(dir, "pw")}}}
	engine := play.NewEngine(play.Settings{Root: dir, Gathering: "explicit", Vault: keyring}, core.Plugins())
	for _, task := range []string{
		"copy: {src: parts/2, dest: DIR/out}",
		"assemble: {src: parts, dest: DIR/out, remote_src: false}",
		"template: {src: parts/2, dest: DIR/out}",
		"template: {src: outer.j2, dest: DIR/out}",
		`copy: {content: "{{ lookup('file', 'parts/2') }}", dest: DIR/out}`,
		`debug: {msg: "{{ lookup('file', 'parts/2') | upper }}"}`,
		`debug: {msg: "{{ lookup('template', 'parts/2') }}"}`,
		`debug: {msg: "{{ lookup('csvfile', 'k file=parts/2 delimiter=,') }}"}`,
		`debug: {msg: "{{ 'SESAME' | vault('pw') | unvault('pw') }}"}`,
	} {
		result := engine.PlaybookText(filepath.Join(dir, "play.yml"), []byte(`
- hosts: localhost
  tasks:
  - {`+strings.ReplaceAll(task, "DIR", dir)+`, diff: true, check_mode: true, register: r}
  - set_fact: {shown: "{{ r }}"}`)).Run(t.Context(), play.Options{})
		mustPass(t, result)
		shown := strings.ToLower(value.Repr(value.Masked(result.Facts.Dig("shown"))))
		if strings.Contains(shown, "sesame") || strings.Contains(shown, "earlier") ||
			!strings.Contains(shown, value.Mask) {
			t.Errorf("%s shows %s", task, shown)
		}
	}
}
