package check

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestManualListsEveryCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/check.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range codes {
		if row := fmt.Sprintf("| `%s` | %s |", c.name, c.severity); !strings.Contains(string(page), row) {
			t.Errorf("docs/check.md has no row %q", row)
		}
	}
}
