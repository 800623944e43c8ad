package keyvalue

import (
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/value"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		`a=1 b="two words" rest`: `{'a': '1', 'b': 'two words'} rest`,
		`to='x \1\d\x41\t.'`:     `{'to': 'x \\1\\dA\t.'} `,
		`a={{ b == 'c d' }} e`:   `{'a': "{{ b == 'c d' }}"} e`,
		`"quoted" word a=\\n`:    `{'a': '\\n'} "quoted" word`,
	} {
		pairs, rest, err := Split(text, nil)
		got := value.Repr(pairs) + " " + rest
		if err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a='b c' {{ d = e }} \\\n f")
	f.Fuzz(func(t *testing.T, text string) {
		_, rest, err := Split(text, func(string) bool { return false })
		if err == nil && !strings.Contains(text, `\`) && rest != strings.TrimLeft(text, " \n") {
			t.Errorf("text with no pair taken became %q", rest)
		}
	})
}
