package crypto_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/module/crypto"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/testenv"
)

// results are what a playbook registered, by name.
type results map[string]map[string]any

func newEngine() *play.Engine {
	settings := play.Settings{Root: "testdata", Gathering: "explicit"}
	return play.NewEngine(settings, core.Plugins(), play.Plugins{Modules: crypto.Modules()})
}

func withReeve(t *testing.T, playbook, dir string) results {
	t.Helper()
	result := newEngine().Playbook(playbook).Run(t.Context(), play.Options{ExtraVars: value.DictOf("dir", dir)})
	if result.Failed() {
		t.Fatal(result.Failures)
	}
	return readResults(t, dir)
}

func withAnsible(t *testing.T, playbook, dir string) results {
	t.Helper()
	program := testenv.Program(t, "ansible-playbook")
	python, err := plugin.Interpreter()
	if err != nil {
		t.Fatal(err)
	}
	run(t, program, filepath.Join("testdata", playbook),
		"-e", "dir="+dir, "-e", "ansible_pipelining=true", "-e", "ansible_python_interpreter="+python)
	return readResults(t, dir)
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
}

func readResults(t *testing.T, dir string) (found results) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "results.json"))
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(data, []byte(dir), []byte("DIR"))))
	decoder.UseNumber()
	if err := decoder.Decode(&found); err != nil {
		t.Fatal(err)
	}
	return found
}

// compare wants equal results, but for the values of the given keys. Of a failure it looks only at the verdict.
func compare(t *testing.T, what string, ansible, reeve results, varying ...string) {
	t.Helper()
	for name, result := range ansible {
		if result["failed"] == true && reeve[name]["failed"] == true {
			reeve[name] = result
		}
	}
	// The collection does not know whether a key is consistent, nor says so of a public key.
	delete(ansible["r_web_key_info"], "key_is_consistent")
	delete(reeve["r_web_key_info"], "key_is_consistent")
	maps.DeleteFunc(ansible["r_web_public_info"], func(key string, _ any) bool { return strings.Contains(key, "key") })
	// It describes a file that it has removed by repeating its own defaults.
	for _, key := range []string{"fingerprint", "format", "privatekey"} {
		delete(ansible["r_removed"], key)
	}
	left := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "diff" || key == "warnings" })
	byPresence := cmp.FilterPath(func(path cmp.Path) bool {
		step, ok := path.Last().(cmp.MapIndex)
		return ok && slices.Contains(varying, step.Key().String())
	}, cmp.Comparer(func(a, b any) bool { return (a == nil) == (b == nil) }))
	if diff := cmp.Diff(ansible, reeve, left, byPresence); diff != "" {
		t.Errorf("%s (-Ansible +reeve):\n%s", what, diff)
	}
}

func wantUnchanged(t *testing.T, what string, found results) {
	t.Helper()
	for name, result := range found {
		if result["changed"] != false {
			t.Errorf("%s: %s changed", what, name)
		}
	}
}

// random are the keys of results whose values follow from a new key or from the clock.
var random = strings.Fields(`fingerprint fingerprints public_key_fingerprints privatekey publickey public_key csr
	certificate modulus x y private_data serial_number notBefore notAfter not_before not_after subject_key_identifier
	authority_key_identifier 2.5.29.14 2.5.29.35`)

func TestAgainstTheCollection(t *testing.T) {
	theirs, ours := t.TempDir(), t.TempDir()
	madeByAnsible := withAnsible(t, "files.yml", theirs)
	compare(t, "new files", madeByAnsible, withReeve(t, "files.yml", ours), random...)

	keptByReeve := withReeve(t, "files.yml", theirs)
	wantUnchanged(t, "reeve on Ansible's files", keptByReeve)
	compare(t, "reading Ansible's files", madeByAnsible, keptByReeve, "changed")

	compare(t, "changes", withAnsible(t, "changes.yml", ours), withReeve(t, "changes.yml", theirs), random...)
}

func TestAgainstOpenSSL(t *testing.T) {
	openssl, dir := testenv.Program(t, "openssl"), t.TempDir()
	withReeve(t, "files.yml", dir)
	wantUnchanged(t, "a second run", withReeve(t, "files.yml", dir))
	for name, want := range map[string]os.FileMode{"ca.key": 0o600, "web.key": 0o640} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode() != want {
			t.Errorf("%s should have the mode %v: %v, %v", name, want, info, err)
		}
	}
	for _, line := range []string{
		"pkey -check -in DIR/ca.key -passin pass:first-passphrase",
		"pkey -check -in DIR/ed.key -passin pass:second-passphrase",
		"req -verify -in DIR/web.csr",
		"verify -x509_strict -purpose sslserver -verify_hostname web.example.com -CAfile DIR/ca.crt DIR/web.crt",
		"genpkey -algorithm ed25519 -aes128 -pass pass:third-passphrase -out DIR/aes.key",
		"pkcs8 -topk8 -scrypt -in DIR/web.key -passout pass:third-passphrase -out DIR/scrypt.key",
	} {
		run(t, openssl, strings.Fields(strings.ReplaceAll(line, "DIR", dir))...)
	}
	const keep = `openssl_privatekey: {passphrase: third-passphrase, path: "{{ dir }}/`
	result := runTask(t, dir, keep+`aes.key", type: Ed25519}`)
	if result.Failed() || result.Recap.Changed > 0 {
		t.Errorf("OpenSSL's key was not kept: %v", result.Failures)
	}
	if !runTask(t, dir, keep+`scrypt.key", size: 2048}`).Failed() {
		t.Error("a key that only reeve cannot read was replaced")
	}
}

func runTask(t *testing.T, dir, task string) *play.Result {
	plan := newEngine().PlaybookText("play.yml", []byte("- hosts: localhost\n  tasks:\n  - "+task))
	return plan.Run(t.Context(), play.Options{ExtraVars: value.DictOf("dir", dir)})
}

func TestKeysAreSecrets(t *testing.T) {
	result := runTask(t, t.TempDir(), `openssl_privatekey_pipe: {type: Ed25519}
    register: made
  - set_fact: {key: "{{ made.privatekey }}"}
  - fail: {msg: "the key is {{ key | b64encode }} or {{ key }}"}`)
	if !value.HasSecret(result.Facts.Dig("key")) || result.Failures[0].Msg != "the key is ******** or ********" {
		t.Errorf("a key was shown: %v", result.Failures)
	}
}

func TestRefusalsNameTheArgument(t *testing.T) {
	dir := t.TempDir()
	runTask(t, dir, `openssl_privatekey: {path: "{{ dir }}/k", type: ECC, curve: secp256r1}`)
	const key = `privatekey_path: "{{ dir }}/k"`
	for _, test := range [][2]string{
		{`openssl_privatekey_pipe: {type: DSA}`, "type: DSA is not supported"},
		{`openssl_privatekey_pipe: {type: ECC, curve: secp256k1}`, "curve: secp256k1 is not supported"},
		{`openssl_privatekey_pipe: {size: 1000000}`, "size must be from 1024 to 8192"},
		{`openssl_csr_pipe: {digest: md5, ` + key + `}`, "digest: md5 is not supported"},
		{`openssl_csr_pipe: {subject_alt_name: ["dirName:CN=a"], ` + key + `}`, "dirName is not supported"},
		{`openssl_csr_pipe: {common_name: a}`, "privatekey_path, privatekey_content"},
		{`x509_certificate: {provider: acme, path: "{{ dir }}/c", acme_chain: true}`, "acme is not supported"},
		{`x509_certificate_pipe: {provider: selfsigned, selfsigned_not_after: 1y, ` + key + `}`, "not_after"},
	} {
		task, want := test[0], test[1]
		result := runTask(t, dir, task)
		if !result.Failed() || !strings.Contains(result.Failures[0].Msg, want) {
			t.Errorf("%s should fail with %q: %v", task, want, result.Failures)
		}
	}
}
