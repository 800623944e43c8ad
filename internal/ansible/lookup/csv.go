package lookup

import (
	"context"
	"encoding/csv"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/filter"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var csvOptions = options{
	{Name: "file", Type: module.Str, Default: "ansible.csv"},
	{Name: "delimiter", Type: module.Str, Default: "TAB"},
	{Name: "col", Type: module.Int, Default: int64(1)},
	{Name: "keycol", Type: module.Int, Default: int64(0)},
	{Name: "default"},
	{Name: "encoding", Type: module.Str, Choices: utf8Names},
}

var utf8Names = []string{"utf-8", "UTF-8", "utf8", "ascii"}

const byteOrderMark = "\uFEFF"

func csvFile(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	key, args, err := csvOptions.parseTerm(ctx, call, term)
	if err != nil {
		return nil, err
	}
	text, err := call.ReadFile(args.Str("file"))
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, byteOrderMark)))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	reader.Comma, _ = utf8.DecodeRuneInString(strings.NewReplacer("TAB", "\t", `\t`, "\t").Replace(args.Str("delimiter")))
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", args.Str("file"), err)
	}
	for _, row := range rows {
		if found, ok := cell(row, args.Int("keycol")); ok && found == strings.Trim(key, `"'`) {
			if found, ok = cell(row, args.Int("col")); !ok {
				return nil, fmt.Errorf("%s: the row of %s has no column %d", args.Str("file"), key, args.Int("col"))
			}
			return []value.Value{found}, nil
		}
	}
	return fallback(args), nil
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
	return filter.Flatten([]value.Value{args.Value("default")}, 1, false)
}
