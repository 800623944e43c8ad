package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
)

func TestAPortThatNoCaseCalledIsNamed(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "filter_plugins")
	err := errors.Join(os.Mkdir(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "f.star"), []byte("def a(x): pass\ndef b(x): pass\ndef c(x): pass\n"), 0o644),
		os.WriteFile(filepath.Join(dir, "f.py"),
			[]byte("class FilterModule:\n def filters(self): return {'a': str, 'b': str}\n"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	r := New(Options{})
	r.ports.expect(root)
	r.ports.add(module.PortResult{Plugin: "the filter 'a' (filter_plugins/f.star)"})
	want := []string{
		"the filter 'a' (filter_plugins/f.star) agreed with Python in 1 of 1 calls",
		"the filter 'b' (filter_plugins/f.star) is not proved to agree with Python: no case called it",
	}
	if !slices.Equal(r.Ports(), want) {
		t.Errorf("got %q", r.Ports())
	}
}
