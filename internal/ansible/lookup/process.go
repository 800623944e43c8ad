package lookup

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

func env(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	name, _, _ := strings.Cut(strings.TrimSpace(term), " ")
	text, ok := os.LookupEnv(name)
	// The host makes a kubeconfig for child processes on demand, so it is asked for nothing else.
	if strings.HasSuffix(name, "KUBECONFIG") {
		environment, err := process.Environ(ctx, call.Environment)
		if err != nil {
			return nil, err
		}
		text, ok = process.Getenv(environment, name)
	}
	fallback := call.Options.Dig("default")
	if ok || fallback == nil {
		return []value.Value{text}, nil
	}
	if _, required := fallback.(*value.Undefined); required {
		return nil, &value.Undefined{Message: fmt.Sprintf("The \"env\" lookup, found an undefined variable: %s", name)}
	}
	return []value.Value{fallback}, nil
}

func pipe(ctx context.Context, call *module.LookupCall, line string) ([]value.Value, error) {
	output, isDate := process.Date(process.Command{Argv: process.Shell(line)}, time.Now())
	var err error
	if !isDate {
		output, err = runShell(ctx, call, line)
	}
	return []value.Value{strings.TrimRightFunc(output, unicode.IsSpace)}, err
}

func onlyDates(terms []value.Value) bool {
	return !slices.ContainsFunc(terms, func(term value.Value) bool {
		return !process.IsDate(process.Command{Argv: process.Shell(value.Str(term))})
	})
}

func lines(ctx context.Context, call *module.LookupCall, line string) ([]value.Value, error) {
	output, err := runShell(ctx, call, line)
	return splitLines(output), err
}

func runShell(ctx context.Context, call *module.LookupCall, line string) (string, error) {
	dir, err := playbookDir(call)
	if err != nil {
		return "", err
	}
	result, err := process.Run(ctx, process.Command{Argv: process.Shell(line), Dir: dir, Environment: call.Environment})
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("the command returned %d: %.500s", result.Code, strings.TrimSpace(result.Stderr))
	}
	return result.Stdout, err
}
