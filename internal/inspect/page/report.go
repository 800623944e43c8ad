package page

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/inspect"
	"github.com/reeve/reeve/internal/inspect/history"
)

var notInFileNames = regexp.MustCompile(`[^\w]+`)

// Save writes a page of all that a source has to a new file in dir,
// named after title. An empty dir is the temporary one.
func Save(ctx context.Context, dir, title string, source history.Source) (path string, err error) {
	const maxName = 80
	resources, err := source.Resources(ctx)
	if err == nil && dir != "" {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return "", err
	}
	name := strings.Trim(notInFileNames.ReplaceAllString(title, "-"), "-")
	file, err := os.CreateTemp(dir, "reeve-"+name[:min(len(name), maxName)]+"-*.html")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(Write(ctx, file, source, inspect.Name{}.Select(resources), ""), file.Close())
}
