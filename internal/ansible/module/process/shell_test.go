package process_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

// line puts a resource's text in place of each §, and the same through quote in place of each ¶.
func line(template, text string) value.Value {
	field := value.FromField(text, "spec.note")
	var b value.Builder
	for _, r := range template {
		switch r {
		case '§':
			b.WriteText(field)
		case '¶':
			b.WriteText(process.QuoteText(field))
		default:
			b.WriteString(string(r))
		}
	}
	return b.Value()
}

var hostilePieces = []string{
	";", "&", "&&", "|", "\n", "\r", " ", "\t", "'", `"`, `\`, "`", "$(", ")", "(", "$", "${X}", "$X", "#", " #", ">", "<", "{", "}",
	"\nEOF\n", "\\\n", "$'", "=", "a", " :>owned ", ";:>owned;", "$(:>owned)", "`:>owned`", "';:>owned;'", `";:>owned;"`, "\n:>owned\n",
}

func hostile(random *rand.Rand) string {
	var text strings.Builder
	for range 1 + random.IntN(4) {
		text.WriteString(hostilePieces[random.IntN(len(hostilePieces))])
	}
	return text.String()
}

// TestAcceptedTextIsNoSyntax has a real shell run every line that the check lets through.
func TestAcceptedTextIsNoSyntax(t *testing.T) {
	templates := []string{
		": §", ": a§ §b", `: "§"`, ": '§'", `: "a $(: '§') b"`, ": `: §`", ": ${Y:-§}", "Y=§ :", ": # §",
		": <<EOF\n§\nEOF", ": <<'EOF'\n§\nEOF", `eval ": §"`, `command eval ": §"`, "(trap ': §' EXIT)", "eval : ¶", ": ¶", `: "¶"`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, template := range templates {
		var script strings.Builder
		var accepted []string
		for range 400 {
			text := hostile(random)
			command := line("set -f; "+template+"\nprintf .", text)
			err := process.CheckShell(command)
			if err == nil {
				accepted = append(accepted, text)
				script.WriteString("eval " + process.Quote(value.Str(command)) + "\n")
			} else if template == ": ¶" && !strings.Contains(text, "\x00") || !strings.Contains(err.Error(), "spec.note") {
				t.Errorf("%q with %q: %v", template, text, err)
			}
		}
		for _, shell := range []string{"sh", "bash"} {
			if _, err := exec.LookPath(shell); err != nil {
				continue
			}
			command := exec.CommandContext(t.Context(), shell)
			command.Dir, command.Stdin = t.TempDir(), strings.NewReader(script.String())
			output, err := command.CombinedOutput()
			files, _ := os.ReadDir(command.Dir)
			if len(accepted) == 0 || err != nil || len(files) > 0 || string(output) != strings.Repeat(".", len(accepted)) {
				done := min(len(output)-len(strings.TrimLeft(string(output), ".")), len(accepted))
				t.Errorf("%s ran %q with %.1q: %v, %v, %.200q", shell, template, files, err, accepted[done:min(done+1, len(accepted))], output[done:])
			}
		}
	}
}

func TestCheckShell(t *testing.T) {
	for _, c := range []struct{ template, text, refusal string }{
		{"echo §", "two words --and=more *.txt 'own quotes'", ""},
		{"echo §", "line\n", ""},
		{"echo '§'", `a; "b" $(c)`, ""},
		{`echo "§"`, "it's; fine", ""},
		{"§", "a; b | c", ""},
		{"sh -c ¶", "a; b | c", ""},
		{`sh -c 'echo "$1"' - ¶`, "a; b", ""},
		{"cat <<'EOF'\n§\nEOF", "a; $(b)\n'c'", ""},
		{"trap 'echo §' EXIT", "a b", ""},
		{"trap ¶ EXIT", "a; b", ""},
		{"echo trap ssh a ¶", "a; b", ""},
		{"ssh -p 22 host ¶", "a; b", ""},
		{"bash script <<'EOF'\n§ a\nEOF", "a; b", ""},
		{"bash <<'EOF'\necho ¶\nEOF", "a; b", ""},
		{"trap -- 'echo §' EXIT", "a; b", "would be shell syntax"},
		{"builtin eval 'echo §'", "a; b", "would be shell syntax"},
		{"alias a='echo §'", "a; b", "would be shell syntax"},
		{"timeout 5 ssh -p 22 host echo ¶", "a; b", "would be shell syntax"},
		{"ssh -o 'ProxyCommand=nc §' host", "a; b", "would be shell syntax"},
		{"watch -n 1 'echo §'", "a; b", "would be shell syntax"},
		{"flock file -c 'echo §'", "a; b", "would be shell syntax"},
		{"su me --command='echo §'", "a; b", "would be shell syntax"},
		{"kubectl exec -i a -- sh <<'EOF'\necho §\nEOF", "a; b", "would be shell syntax"},
		{"bash <<< 'echo §'", "a; b", "would be shell syntax"},
		{"[[ ¶ -eq 1 ]]", "a[$(b)]", "spec.note"},
		{"echo §", "a; b", "would be shell syntax"},
		{"echo § b", "a #", "would be shell syntax"},
		{`echo "§"`, "$HOME", "would be shell syntax"},
		{"echo '§'", "a' 'b", "would open or close a quote"},
		{"echo §; b", `a\`, "backslash"},
		{"A=§ b", "a c", "become the command"},
		{"echo $(( ¶ ))", "a[$(b)]", "spec.note"},
		{"cat <<EOF\n§\nrm x\nEOF", "EOF", "would end the here-document"},
		{"kubectl exec a -- bash -eo pipefail -c 'echo §'", "a; b", "would be shell syntax"},
	} {
		err := process.CheckShell(line(c.template, c.text))
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%q with %q gave %v, want %q", c.template, c.text, err, c.refusal)
		}
	}
}

func TestWords(t *testing.T) {
	for _, c := range []struct{ template, text, want string }{
		{"echo §", "a; b", "['echo', 'a;', 'b']"},
		{`bash -c "echo ¶"`, "a; b", `['bash', '-c', "echo 'a; b'"]`},
		{"§", "sh -c 'a; b'", "['sh', '-c', 'a; b']"},
		{`sh -c "§"`, "a; b", "['sh', '-c', 'a; b']"},
		{`sh -c "echo §"`, "a; b", "spec.note would be shell syntax"},
		{`echo "§"`, `a" "b`, "spec.note would open or close a quote"},
		{"echo §", "it's", "spec.note would open or close a quote"},
	} {
		words, err := process.Words(line(c.template, c.text))
		got := value.Repr(value.NewList(words...))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q with %q gave %s, want %s", c.template, c.text, got, c.want)
		}
	}
}
