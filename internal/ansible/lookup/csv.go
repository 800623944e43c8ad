package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
	"github.com/reeve/reeve/internal/ansible/value"
)

var csvOptions = options{
	{Name: "file", Type: module.Str, Default: "ansible.csv"},
	{Name: "delimiter", Type: module.Str, Default: "TAB"},
	{Name: "col", Default: int64(1)},
	{Name: "keycol", Type: module.Int, Default: int64(0)},
	{Name: "default"},
	{Name: "encoding", Type: module.Str},
}

var errNoKey = module.Failf("Search key is required but was not found")

func csvFile(ctx context.Context, call *module.LookupCall) ([]value.Value, error) {
	if len(call.Terms) == 0 {
		return nil, errNoKey
	}
	return eachTerm(csvCell)(ctx, call)
}

func csvCell(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	key, args, err := csvOptions.parseTerm(ctx, call, term)
	if err != nil || key == "" {
		return nil, cmp.Or(err, errNoKey)
	}
	rows, err := readRows(call, args)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(rows, func(row []string) bool {
		found, ok := cell(row, args.Int("keycol"))
		return ok && found == key
	})
	if at < 0 {
		return fallback(args), nil
	}
	// As in Ansible, col need not be a number until a row matches.
	column, err := module.Convert(args.Value("col"), module.Int)
	if err != nil {
		return nil, fmt.Errorf("col: %w", err)
	}
	found, ok := cell(rows[at], column.(int64))
	if !ok {
		return nil, fmt.Errorf("%s: the row of %s has no column %d", args.Str("file"), key, column)
	}
	return []value.Value{found}, nil
}

func readRows(call *module.LookupCall, args module.Args) ([][]string, error) {
	text, err := readEncoded(call, args)
	if err != nil {
		return nil, err
	}
	delimiter := []rune(strings.NewReplacer("TAB", "\t", `\t`, "\t").Replace(args.Str("delimiter")))
	if len(delimiter) != 1 {
		return nil, errors.New(`"delimiter" must be a 1-character string`)
	}
	return splitRows(text, delimiter[0]), nil
}

// splitRows reads CSV as Python does. Unlike encoding/csv, it ends a field's quoting
// at the closing quote even if more text follows, and so never runs on into the next rows.
func splitRows(text string, delimiter rune) (rows [][]string) {
	var row []string
	var field strings.Builder
	quoted, begun, last := false, false, rune(0)
	for _, c := range strings.ReplaceAll(text, "\r\n", "\n") + "\n" {
		previous := last
		last = 0
		switch {
		case c == '"' && quoted:
			quoted, last = false, c
		case c == '"' && previous == '"':
			quoted = true
			field.WriteRune(c)
		case c == '"' && !begun:
			quoted, begun = true, true
		case quoted || c != delimiter && c != '\n':
			begun = true
			field.WriteRune(c)
		case c == delimiter || begun || row != nil:
			row, begun = append(row, field.String()), false
			field.Reset()
			if c == '\n' {
				rows, row = append(rows, row), nil
			}
		}
	}
	return rows
}

// readEncoded reads the file that the options file and encoding describe.
func readEncoded(call *module.LookupCall, args module.Args) (string, error) {
	data, err := call.ReadFile(args.Str("file"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", module.Failf("No such file or directory: %w", err)
	}
	if err != nil {
		return "", err
	}
	text, err := pycodec.Decode(data, args.Str("encoding"))
	return strings.TrimPrefix(text, "\uFEFF"), err
}

func cell(row []string, column int64) (string, bool) {
	if column < 0 {
		column += int64(len(row))
	}
	if column < 0 || column >= int64(len(row)) {
		return "", false
	}
	return row[column], true
}

// fallback returns the items of the option "default".
func fallback(args module.Args) []value.Value {
	if !args.Has("default") {
		return nil
	}
	return lists.Flatten([]value.Value{args.Value("default")}, 1, false)
}
