package validate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/testenv"
)

const as134 = "--kubernetes-version=1.34"

// recorded is a case that Kubernetes 1.34 answered.
type recorded struct {
	answer
	Name, CRD, Object, Old, Subresource, File string
	Code, Document                            int
}

// rewordedSince134 lists the cases in which a server that emulates 1.34 rejects what 1.34 does, but in other words.
var rewordedSince134 = map[string]bool{
	"metadata/annotation-key-two-slashes": true,
	"metadata/owner-without-uid":          true,
	"yaml/integer-above-int64":            true,
}

func readRecorded(t *testing.T, path string) (cases []recorded) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		var c recorded
		must(t, json.Unmarshal([]byte(line), &c))
		cases = append(cases, c)
	}
	return cases
}

// offendingValue is the part of a message that servers print differently.
var offendingValue = regexp.MustCompile(`((?:Invalid|Duplicate) value)(?:: (?:"(?:[^"\\]|\\.)*"|-?[0-9.]+|true|false|null|\{.*\}|\[.*\]))?(: |$)`)

// portable reduces an answer to what does not depend on the server's version.
func portable(a answer) answer {
	a = a.tidy()
	for i := range a.Causes {
		a.Causes[i].Message = offendingValue.ReplaceAllString(a.Causes[i].Message, "$1$2")
	}
	for i := range a.Warnings {
		a.Warnings[i] = offendingValue.ReplaceAllString(a.Warnings[i], "$1$2")
	}
	return a.tidy()
}

func TestRecordedVerdicts(t *testing.T) {
	dir := testenv.Corpus(t, "verdicts")
	for _, c := range readRecorded(t, filepath.Join(dir, "cases.jsonl")) {
		t.Run(c.Name, func(t *testing.T) {
			crd := filepath.Join(dir, "crds", c.CRD)
			args := []string{as134, "--crd", crd, "--subresource", c.Subresource, writeFile(t, c.Object)}
			if c.Old != "" {
				args = append(args, "--old", writeFile(t, c.Old))
			}
			got := reeveValidate(t, append(args, "--validate", "warn")...)[0]
			if c.Code == 400 || c.Code == 404 {
				got.Causes = nil // the corpus has only the message of a 400 or 404
			}
			want := c.answer
			if strings.Contains(c.Object, "<<") {
				// The server was sent YAML. kubectl sends JSON, in which a key that overrides a merge is there once.
				want.Warnings = nil
			}
			difference := cmp.Diff(portable(want), portable(got))
			switch {
			case !rewordedSince134[c.Name] && difference != "":
				t.Errorf("-recorded +reeve:\n%s", difference)
			case rewordedSince134[c.Name] && (difference == "" || got.Accepted || want.Accepted):
				t.Errorf("want a rejection in other words, got -recorded +reeve:\n%s", difference)
			}
			warnings := strings.Join(want.Warnings, "\n")
			if strings.Contains(warnings, "unknown field") || strings.Contains(warnings, "already set") {
				if reeveValidate(t, args...)[0].Accepted {
					t.Error("accepted under strict validation")
				}
			}
		})
	}
}

func TestGatewayAPI(t *testing.T) {
	dir := testenv.Corpus(t, "gateway-api")
	cases := readRecorded(t, filepath.Join(dir, "verdicts.jsonl"))
	args := []string{as134, "--crd", filepath.Join(dir, "config"), "--skip-builtin"}
	for i, c := range cases {
		if i == 0 || cases[i-1].File != c.File {
			args = append(args, filepath.Join(dir, c.File))
		}
	}
	got := reeveValidate(t, args...)
	if len(got) != len(cases) {
		t.Fatalf("%d results for %d cases", len(got), len(cases))
	}
	for i, c := range cases {
		got[i].Warnings = nil // not recorded
		if difference := cmp.Diff(portable(c.answer), portable(got[i])); difference != "" {
			t.Errorf("%s, document %d: -recorded +reeve:\n%s", c.File, c.Document, difference)
		}
	}
}
