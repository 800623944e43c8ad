package pyini

import (
	"strings"
	"testing"
)

// What the ini lookup makes of a file is held to Ansible's answers in package conformance.
func FuzzParse(f *testing.F) {
	f.Add("[DEFAULT]\na=%(b)s\n[s]\r\nb: 1 ; note\n  more\n\nc\n", true)
	f.Add("\ufeff[s]\na=%(a)s%(a)s\n[s]\n", false)
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		file, err := Parse("f.ini", text, Options{AllowNoValue: lenient, InlineComments: lenient})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.ini:") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		for _, name := range file.Sections() {
			section, _ := file.Section(name)
			for _, key := range section.Keys {
				raw, valued := section.Raw(key)
				if !valued && !lenient {
					t.Errorf("%s has no value", key)
				}
				expanded, _ := section.Expand(raw)
				if !strings.Contains(raw, "%") && expanded != raw {
					t.Errorf("%q was expanded to %q", raw, expanded)
				}
			}
		}
	})
}
