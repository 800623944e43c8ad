package run

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/playbook"
)

// applyAnsibleArgs reads what ansible-operator would add to ansible-playbook's
// command line. An argument that cannot be honoured is an error.
// locate, if set, says where a file of variables is on this machine, or "" to do without it.
func applyAnsibleArgs(line string, options *play.Options, locate func(file string) string) error {
	words, err := process.Split(line)
	if err != nil {
		return err
	}
	set := pflag.NewFlagSet("ansible-playbook", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringSliceVarP(&options.Tags, "tags", "t", nil, "")
	set.StringSliceVar(&options.SkipTags, "skip-tags", nil, "")
	set.BoolVarP(&options.Check, "check", "C", false, "")
	set.BoolVarP(&options.Diff, "diff", "D", false, "")
	verbosity := set.CountP("verbose", "v", "")
	extraVars := set.StringArrayP("extra-vars", "e", nil, "")
	// One host leaves nothing to do side by side.
	set.IntP("forks", "f", 0, "")
	if err := set.Parse(words); err != nil {
		return err
	}
	if set.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", set.Arg(0))
	}
	options.Verbosity += *verbosity
	var located []string
	for _, argument := range *extraVars {
		if file, isFile := strings.CutPrefix(argument, "@"); isFile && locate != nil {
			argument = "@" + locate(file)
			if argument == "@" {
				continue
			}
		}
		located = append(located, argument)
	}
	options.ExtraVars, err = playbook.ExtraVars(located, os.Stdin)
	return err
}
