package pyyaml

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

var dumpText = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "word ", strings.Repeat("some words ", 7), " ", "\n", "\n", "'", `"`, `\`, "\t", ":", "#", "-", "?", ",", "[", "%", "---",
		"1", ".", "yes", "2024-01-02", "=", "é", "😀", "\u0085", "\u2028", "\u00a0", "\x7f",
	}), 0, 5).Draw(t, "pieces"), "")
})

func drawValue(t *rapid.T, depth int) value.Value {
	switch kind := rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "kind"); kind {
	case 0:
		return rapid.SampledFrom([]value.Value{nil, true, int64(-7), 1.0, 1e22, 1e-7}).Draw(t, "constant")
	case 4, 5:
		list, dict := &value.List{}, &value.Dict{}
		for range rapid.IntRange(0, 4).Draw(t, "size") {
			item := drawValue(t, depth-1)
			list.Items = append(list.Items, item)
			dict.Set(dumpText.Draw(t, "key"), item)
		}
		return []value.Value{list, dict}[kind-4]
	}
	return dumpText.Draw(t, "text")
}

var dumpOptions = rapid.Custom(func(t *rapid.T) DumpOptions {
	return DumpOptions{
		Layout: Layout(rapid.IntRange(0, 2).Draw(t, "layout")), Indent: rapid.IntRange(1, 5).Draw(t, "indent"),
		Width:     rapid.SampledFrom([]int{0, 20, -1}).Draw(t, "width"),
		Style:     rapid.SampledFrom([]byte("\x00\x00\x00\x00'\"|>")).Draw(t, "style"),
		KeepOrder: rapid.Bool().Draw(t, "order"), ExplicitStart: rapid.Bool().Draw(t, "start"), ExplicitEnd: rapid.Bool().Draw(t, "end"),
	}
})

func TestDumpThenLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			v, options := drawValue(t, 3), dumpOptions.Draw(t, "options")
			options.Style = 0
			text, err := Dump(v, options)
			if err != nil {
				t.Fatal(err)
			}
			if loaded, err := Load(text); err != nil || !value.Equal(loaded, v) {
				t.Fatalf("%s was written as %q and read as %s, %v", value.Repr(v), text, value.Repr(loaded), err)
			}
			checkReadersAgree(t, text)
		}
	})
}

const dumpWithPyYAML = `
import json, sys, yaml
json.dump([yaml.dump(v, Dumper=yaml.CSafeDumper, allow_unicode=True, **options) for v, options in json.load(sys.stdin)], sys.stdout)
`

// ansiblePython returns the Python beside Ansible, which has PyYAML. It does without
// testenv, since fuzzing would instrument the Kubernetes client that that links.
func ansiblePython(t *testing.T) string {
	path, err := exec.LookPath("ansible-playbook")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("needs ansible-playbook on PATH")
	}
	return filepath.Join(filepath.Dir(path), "python3")
}

func TestDumpMatchesPyYAML(t *testing.T) {
	interpreter := ansiblePython(t)
	cases := rapid.Custom(func(t *rapid.T) value.Value { return drawValue(t, 3) })
	var requests []value.Value
	var ours []string
	for seed := range 3000 {
		v, o := cases.Example(seed), dumpOptions.Example(seed+1e6)
		text, err := Dump(v, o)
		if err != nil {
			t.Fatal(err)
		}
		ours = append(ours, text)
		requests = append(requests, value.Tuple{v, value.DictOf(
			"default_flow_style", []value.Value{false, nil, true}[o.Layout], "indent", int64(o.Indent), "width", int64(o.Width),
			"default_style", strings.Trim(string(o.Style), "\x00"), "sort_keys", !o.KeepOrder,
			"explicit_start", o.ExplicitStart, "explicit_end", o.ExplicitEnd,
		)})
	}
	input, err := pyjson.Append(nil, value.Tuple(requests))
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), interpreter, "-c", dumpWithPyYAML)
	python.Stdin, python.Stderr = bytes.NewReader(input), t.Output()
	output, err := python.Output()
	var theirs []string
	if err := cmp.Or(err, json.Unmarshal(output, &theirs)); err != nil {
		t.Fatal(err)
	}
	for i, text := range ours {
		if text != theirs[i] {
			t.Errorf("%s:\ngot  %q\nwant %q", value.Repr(requests[i]), text, theirs[i])
		}
	}
}
