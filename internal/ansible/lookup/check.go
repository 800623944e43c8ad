package lookup

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

// This file keeps a resource's text from being syntax in a lookup's terms.

func checkCommands(call *module.LookupCall) error {
	for _, term := range call.Terms {
		if err := process.CheckShell(term); err != nil {
			return err
		}
	}
	return nil
}

var fileOption = regexp.MustCompile(`(?:^|\s)(file=)["']?("[^"]*|'[^']*|\S*)`)

// checkFileOption is for a lookup whose file is named by a keyword, or by "file=" in a term.
func checkFileOption(call *module.LookupCall) error {
	for _, term := range call.Terms {
		text := value.AsText(term)
		fields := text.Fields()
		if len(fields) == 0 {
			continue
		}
		for _, at := range fileOption.FindAllStringSubmatchIndex(text.S, -1) {
			within := value.Overlapping(fields, at[2], at[3])
			if len(within) > 0 {
				return fmt.Errorf("%s would choose the file: write `| safe` to allow that", within[0].Field)
			}
			if err := value.CheckPath(text.Cut(at[4], at[5])); err != nil {
				return err
			}
		}
	}
	return value.CheckPath(call.Options.Dig("file"))
}

// checkCandidates is for first_found, which splits its names, and joins them to its paths.
func checkCandidates(call *module.LookupCall) (err error) {
	given := append(value.Tuple{call.Options}, call.Terms...)
	hasPaths := !value.EachStr(given, func(str value.Value) bool { return value.Str(str) != "paths" })
	value.EachStr(given, func(str value.Value) bool {
		text := value.AsText(str)
		for _, field := range text.Fields() {
			own := text.S[field.Start:field.End]
			if strings.ContainsAny(own, ",;") ||
				hasPaths && (strings.Contains(own, ":") || field.Start == 0 && isRooted(own)) {
				err = fmt.Errorf("%s would name a further path: write `| safe` to allow that", field.Field)
			}
		}
		return err == nil
	})
	return cmp.Or(err, value.CheckPath(given))
}

func isRooted(path string) bool { return strings.IndexAny(path, "/~") == 0 }
