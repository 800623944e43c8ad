package finding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/git"
)

// CIFormats are the writers for code scanning and for pull requests, by the names that --output takes.
var CIFormats = map[string]func(io.Writer, []Finding) error{"sarif": WriteSARIF, "github": WriteGitHub}

// WriteGitHub writes workflow commands, which GitHub Actions shows beside the lines of a pull request.
func WriteGitHub(w io.Writer, findings []Finding) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	commands := map[Severity]string{Error: "error", Warning: "warning", Info: "notice"}
	root := git.Root(".")
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "::%s ", commands[f.Severity])
		if f.hasFile() {
			fmt.Fprintf(&text, "file=%s,line=%d,", property.Replace(fromRoot(root, f.File)), max(f.Line, 1))
		}
		fmt.Fprintf(&text, "title=%s::%s\n", property.Replace(f.Code), message.Replace(f.text()))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteSARIF writes a SARIF 2.1.0 log with one run.
func WriteSARIF(w io.Writer, findings []Finding) error {
	type object = map[string]any
	levels := map[Severity]string{Error: "error", Warning: "warning", Info: "note"}
	root := git.Root(".")
	var codes []string
	rules, results := []object{}, []object{}
	for _, f := range findings {
		if !slices.Contains(codes, f.Code) {
			codes, rules = append(codes, f.Code), append(rules, object{"id": f.Code})
		}
		result := object{"ruleId": f.Code, "level": levels[f.Severity], "message": object{"text": f.text()}}
		if f.hasFile() {
			result["locations"] = []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": fileURI(fromRoot(root, f.File))},
				"region":           object{"startLine": max(f.Line, 1)},
			}}}
		}
		results = append(results, result)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs":    []object{{"tool": object{"driver": object{"name": "reeve", "rules": rules}}, "results": results}},
	})
}

func (f Finding) hasFile() bool { return f.File != "" && f.File != "-" }

func (f Finding) text() string {
	if f.Mend == "" {
		return f.Message
	}
	return f.Message + "\nmend: " + f.Mend
}

// fromRoot returns a path as both formats want it: from the top of the repository, or else of the working folder.
func fromRoot(root, file string) string {
	base, _ := filepath.Abs(cmp.Or(root, "."))
	absolute, _ := filepath.Abs(file)
	if relative, err := filepath.Rel(base, absolute); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return filepath.ToSlash(file)
}

func fileURI(path string) string {
	address := url.URL{Path: path}
	if filepath.IsAbs(path) {
		address.Scheme = "file"
	}
	return address.String()
}
