package e2e

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/testenv"
)

// TestPicture checks that docs/dev.svg shows what `reeve dev` prints. With -update it draws the picture anew.
func TestPicture(t *testing.T) {
	t.Parallel()
	args := []string{"dev", "examples/resourceprune", "--once"}
	dev := exec.Command(testenv.Reeve(t), args...)
	dev.Dir = testenv.Root(t)
	dev.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	output, err := dev.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	picture := draw("$ reeve " + strings.Join(args, " ") + "\n" + strings.TrimSpace(string(output)))
	path := filepath.Join(dev.Dir, "docs", "dev.svg")
	if *update {
		must(t, os.WriteFile(path, []byte(picture), 0o644))
	}
	stored, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(lasting(string(stored)), lasting(picture)); diff != "" {
		t.Errorf("docs/dev.svg is stale: run go test ./e2e -run TestPicture -update\n%s", diff)
	}
}

var (
	markup   = regexp.MustCompile(`<[^>]*>`)
	duration = regexp.MustCompile(`[\d.]+ ?[µm]?s\b`)
)

// lasting returns a picture's text without what varies between runs: durations and the order of events.
func lasting(picture string) []string {
	return slices.Sorted(strings.Lines(duration.ReplaceAllString(markup.ReplaceAllString(picture, ""), "")))
}

// paints give plain output the colours that it has on a terminal.
var paints = []struct {
	text  *regexp.Regexp
	style string
}{
	{regexp.MustCompile(`^\$ .*|^[A-Z]\w+ \S+/\S+`), `fill="#ffffff" font-weight="bold"`},
	{regexp.MustCompile(`^[+✓]|✓ reconciled$`), `fill="#56d364"`},
	{regexp.MustCompile(`^[·│].*|^[├└]─|(\S+ ){2}\* \* \S+$`), `fill="#8b949e"`},
}

func draw(output string) string {
	const margin, lineHeight, columnWidth = 20, 20, 8.5
	lines := strings.Split(output, "\n")
	var body strings.Builder
	columns := 0
	for i, line := range lines {
		columns = max(columns, utf8.RuneCountInString(line))
		line = html.EscapeString(line)
		for _, paint := range paints {
			line = paint.text.ReplaceAllString(line, "<tspan "+paint.style+">$0</tspan>")
		}
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" xml:space=\"preserve\">%s</text>\n", margin, margin+14+i*lineHeight, line)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" fill="#c9d1d9" font-size="14" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>
%s</svg>
`, 2*margin+float64(columns)*columnWidth, 2*margin+len(lines)*lineHeight, &body)
}
