package builtin

import (
	"context"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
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
	rendered, err := t.Task.RenderFile(t.Args.Str("src"), value.DictOf("template_destpath", t.Args.Value("dest")),
		options)
	if err != nil {
		return nil, err
	}
	t.noteSecret(rendered)
	content, err := pycodec.Encode(value.Str(rendered), t.Args.Str("output_encoding"))
	if err != nil {
		return nil, fmt.Errorf("output_encoding %s: %w", t.Args.Str("output_encoding"), err)
	}
	return t.install(ctx, strings.NewReader(content), source, intoDir(t.path("dest"), source))
}
