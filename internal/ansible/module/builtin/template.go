package builtin

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func templateModule() *module.Module {
	return define("template", checks|writesDest, (*task).template, installParams, module.TemplateParams, []module.Param{
		{Name: "src", Type: module.Path, Required: true},
		{Name: "output_encoding", Type: module.Str},
	})
}

func (t *task) template(ctx context.Context) (*value.Dict, error) {
	options, err := t.Args.TemplateOptions()
	if err != nil {
		return nil, err
	}
	source, err := t.Task.FindFile("templates", t.Args.Str("src"))
	if err != nil {
		return nil, err
	}
	rendered, err := t.Task.RenderFile(t.Args.Str("src"), value.DictOf("template_destpath", t.Args.Value("dest")), options)
	if err != nil {
		return nil, err
	}
	codec, err := codecOf(t.Args.Str("output_encoding"))
	if err != nil {
		return nil, err
	}
	content, err := codec.NewEncoder().String(value.Str(rendered))
	if err != nil {
		return nil, fmt.Errorf("output_encoding %s: %w", t.Args.Str("output_encoding"), err)
	}
	return t.install(ctx, strings.NewReader(content), source, intoDir(t.path("dest"), source))
}

// pythonCodecs turns Python's names of encodings into IANA's.
var pythonCodecs = strings.NewReplacer("_", "-", "latin-", "latin", "cp125", "windows-125", "-le", "le", "-be", "be", "utf8", "utf-8")

// codecOf finds an encoding. UTF-8, the default, leaves bytes as they are.
func codecOf(name string) (encoding.Encoding, error) {
	switch standard := pythonCodecs.Replace(strings.ToLower(name)); standard {
	case "", "utf-8", "ascii":
		return encoding.Nop, nil
	default:
		if codec, _ := ianaindex.IANA.Encoding(standard); codec != nil {
			return codec, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding: %s", name)
}
