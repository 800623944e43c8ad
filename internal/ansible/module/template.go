package module

import (
	"errors"
	"strings"
)

// TemplateParams are the arguments that [Args.TemplateOptions] reads.
var TemplateParams = []Param{
	{Name: "newline_sequence", Type: Str},
	{Name: "block_start_string", Type: Str},
	{Name: "block_end_string", Type: Str},
	{Name: "variable_start_string", Type: Str},
	{Name: "variable_end_string", Type: Str},
	{Name: "comment_start_string", Type: Str},
	{Name: "comment_end_string", Type: Str},
	{Name: "trim_blocks", Type: Bool, Default: true},
	{Name: "lstrip_blocks", Type: Bool},
}

var spelledNewlines = strings.NewReplacer(`\n`, "\n", `\r`, "\r")

// TemplateOptions returns the options that [TemplateParams] give.
func (a Args) TemplateOptions() (TemplateOptions, error) {
	newline := spelledNewlines.Replace(a.Str("newline_sequence"))
	if newline != "" && newline != "\n" && newline != "\r" && newline != "\r\n" {
		return TemplateOptions{}, errors.New(`newline_sequence needs to be one of: \n, \r or \r\n`)
	}
	return TemplateOptions{
		BlockStart: a.Str("block_start_string"), BlockEnd: a.Str("block_end_string"),
		VariableStart: a.Str("variable_start_string"), VariableEnd: a.Str("variable_end_string"),
		CommentStart: a.Str("comment_start_string"), CommentEnd: a.Str("comment_end_string"),
		NewlineSequence: newline, NoTrimBlocks: !a.Bool("trim_blocks"), LstripBlocks: a.Bool("lstrip_blocks"),
	}, nil
}
